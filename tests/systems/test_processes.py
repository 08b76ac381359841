"""`accelerate launch` shares a dataset among processes."""

import json
import os
import socket
import subprocess
import sys
from collections import Counter

from conftest import stand_in_server, write
from hypothesis import given
from hypothesis import strategies as st

from cortex.data.dataset import Pair
from cortex.systems.processes import Processes

# Both commands run in one launch, since each launch takes seconds.
BOTH = """
import sys
from cortex.cli import main
from cortex.systems.processes import processes

table, out, url = sys.argv[1:]
rte = ["--system", "matcher", "--rte", f"{url}/{processes().rank}#m", "--device", "cpu"]
sys.exit(main(["extract", table, *rte]) or main(["predict", table, *rte, "--out", out]))
"""


@given(st.lists(st.integers(1, 2), max_size=12), st.integers(1, 5))
def test_the_shares_make_up_the_dataset_and_part_no_scene(scene_sizes, count):
    pairs = [Pair(f"{scene}.{k}", f"{scene}.png") for scene, size in enumerate(scene_sizes) for k in range(size)]
    shares = [Processes(rank, count).share(pairs) for rank in range(count)]
    assert [pair for share in shares for pair in share] == pairs
    assert sum(len({pair.before for pair in share}) for share in shares) == len(scene_sizes)


def test_two_processes_describe_each_image_once_and_write_what_one_writes(cli, examples, tmp_path, own_home):
    rows = [{"id": pair.id, "before": pair.before, "after": pair.after} for pair in examples.pairs[:8]]
    table, together, alone = write(tmp_path / "set.json", rows), tmp_path / "two.json", tmp_path / "one.json"
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]

    def answer(request):
        color = ("red", "blue", "green")[len(request.body) // 4 % 3]
        return 200, {"choices": [{"message": {"content": f"The small {color} metal cube."}}]}

    with stand_in_server(answer) as (url, requests):
        # --multi_gpu is accelerate's only way to start several processes without MPI. It needs no GPU.
        launch = ["--multi_gpu", "--num_processes=2", "--main_process_ip=127.0.0.1", f"--main_process_port={port}"]
        script = write(tmp_path / "both.py", BOTH)
        done = subprocess.run(
            [sys.executable, "-m", "accelerate.commands.launch", *launch, script, table, together, url],
            env=os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"},
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stderr
        [(test_question, _)] = Counter(request.body for request in requests).most_common(1)  # it identifies the model
        of_images = [request for request in requests if request.body != test_question]
        assert sorted(request.path.split("/")[1] for request in of_images) == ["0"] * 6 + ["1"] * 6
        assert len({request.body for request in of_images}) == 12
        assert done.stdout.count("8 pairs are in the cache") == done.stderr.count("Wrote 8 captions") == 1
        assert "Describing (process 1 of 2)" in done.stderr
        assert cli("predict", table, "--system", "matcher", "--rte", f"{url}#m", "--out", alone).status == 0
    assert json.loads(together.read_text()) == json.loads(alone.read_text())
