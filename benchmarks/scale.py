"""Large data: opening 80,000 pairs, and scoring, slicing and filtering 8,000, beside stock pycocoevalcap."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

import numpy as np
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

from benchmarks.common import median_ms, table
from cortex.analysis.metrics import WITHOUT_JAVA
from cortex.analysis.scoring import ScoreSheet
from cortex.clevr.captions import reference_captions
from cortex.clevr.scenes.generate import VIEWS
from cortex.clevr.scenes.layout import draw_pairs
from cortex.cli import main as main_of_cortex
from cortex.data.changes import CHANGE_TYPES
from cortex.data.contents import Contents
from cortex.data.layouts import open_dataset
from cortex.data.predictions import Matched
from cortex.files import write_json
from cortex.systems.loading import RunOptions
from webapp.dispatch import respond
from webapp.workspace import Policy, Workspace

SCENES, TESTED = 40_000, 4_000
OPEN = """
import sys, time
from benchmarks.peak_memory import peak_megabytes
start = time.perf_counter()
from cortex.data.layouts import open_dataset
pairs = len(open_dataset(sys.argv[1]).pairs)
print(f"{pairs:,} pairs in {time.perf_counter() - start:.1f} s, peak {peak_megabytes()} MB")
"""
OPEN_MAPS = """
import sys, time
from benchmarks.peak_memory import peak_megabytes
start = time.perf_counter()
from cortex.data.predictions import read_predictions
file = read_predictions(sys.argv[1])
assert file.extras["7999"]["maps"].read()["static"]
print(f"{file.path.stat().st_size / 1e6:.0f} MB in {time.perf_counter() - start:.1f} s, peak {peak_megabytes()} MB")
"""


def open_maps(path: Path) -> str:
    """One real record of `cortex predict --maps`, under 8,000 ids."""
    main_of_cortex(["predict", "examples", "--system", "cortex", "--maps", "--out", str(path)])
    record = json.dumps({key: v for key, v in json.loads(path.read_text())[0].items() if key != "image_id"})
    with path.open("w") as file:
        file.writelines(f'{"," if n else "["}{{"image_id": "{n}", {record[1:]}' for n in range(2 * TESTED))
        file.write("]")
    return subprocess.check_output([sys.executable, "-c", OPEN_MAPS, str(path)], text=True).strip()


def write_dataset(root: Path) -> None:
    """CLEVR-Change's layout and size, with empty image files and eight references to a pair."""
    rng, random = np.random.default_rng(0), Random(0)
    graphs = [draw_pairs(rng, CHANGE_TYPES[n % 5]) for n in range(TESTED)]
    for k, name in enumerate(("change_captions", "no_change_captions")):
        captions = [reference_captions(pair[k], random, 8) for pair in graphs]
        content = {f"CLEVR_default_{n:06d}.png": captions[n % TESTED] for n in range(SCENES)}
        (root / f"{name}.json").write_text(json.dumps(content))
    (root / "splits.json").write_text(json.dumps({"test": list(range(TESTED)), "train": list(range(TESTED, SCENES))}))
    types = {kind: [f"{n:06d}.png" for n in range(k, SCENES, 5)] for k, kind in enumerate(CHANGE_TYPES)}
    (root / "type_mapping.json").write_text(json.dumps(types))
    for view, folder in VIEWS.items():
        (root / folder).mkdir()
        for n in range(SCENES):
            (root / folder / f"CLEVR_{view}_{n:06d}.png").touch()


def filter_ms(folder: Path, *systems: Matched) -> float:
    for system in systems:
        write_json(folder / f"{system.name}.json", system.captions)
    contents = Contents([str(folder)], predictions=[str(folder / f"{system.name}.json") for system in systems])
    workspace = Workspace(contents, RunOptions(), Policy())
    selection = {"group": "first", "search": "red cube", "sort": "-verdict 1"}
    request = {"state": {"page": "overview"}, "command": "narrow", "arguments": selection}
    while (answer := respond(workspace, request))["waiting"]:
        pass
    assert "table" in dict(answer["regions"])
    return median_ms(lambda: respond(workspace, request), 10)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_dataset(Path(folder))
        opened = subprocess.check_output([sys.executable, "-c", OPEN, folder], text=True).strip()
        measure(Path(folder), opened)


def measure(folder: Path, opened: str) -> None:
    dataset = open_dataset(folder)
    pairs, random = dataset.in_split("test"), Random(1)
    first, second = (
        Matched(
            name,
            {p.id: random.choice((p if random.random() < 0.8 else random.choice(pairs)).references) for p in pairs},
        )
        for name in ("first", "second")
    )

    def stock() -> None:
        references = PTBTokenizer().tokenize({p.id: [{"caption": text} for text in p.references] for p in pairs})
        said = PTBTokenizer().tokenize({i: [{"caption": text}] for i, text in first.captions.items()})
        Bleu(4).compute_score(references, said, verbose=0)
        for scorer in (Rouge(), Cider()):
            scorer.compute_score(references, said)

    theirs = median_ms(stock, 1)
    ours = median_ms(lambda: ScoreSheet.of(dataset, [first], WITHOUT_JAVA).summary(), 1)
    scores, mask = ScoreSheet.of(dataset, [first], WITHOUT_JAVA).runs[0], np.arange(len(pairs)) % 3 == 0
    table(
        ["Measure", "Result"],
        ["Opening a dataset", opened],
        ["Opening 8,000 predictions with maps", open_maps(folder / "maps.json")],
        ["Stock pycocoevalcap: BLEU-4, ROUGE-L and CIDEr on 8,000 pairs", f"{theirs / 1000:.1f} s"],
        ["Ours, with 1,000 resamples and all slices", f"{ours / 1000:.1f} s ({ours / theirs:.2f} times that)"],
        ["A new slice", f"{median_ms(lambda: [scores.corpus(m, mask) for m in WITHOUT_JAVA], 20):.1f} ms"],
        ["The Overview page's answer to a filter with search and sort", f"{filter_ms(folder, first, second):.0f} ms"],
    )


if __name__ == "__main__":
    main()
