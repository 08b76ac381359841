"""Large data: `score`, `errors`, `report` and Overview with three systems, and our metrics beside pycocoevalcap.

    python -m benchmarks.scale [--pairs 8000 80000] [--jobs score errors report overview] [--no-extras]

Each job runs in a process of its own. Its CPU time includes Java's, and its memory is the Python process's peak.
"""

from __future__ import annotations

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from pathlib import Path
from random import Random

from benchmarks.common import median_ms, table
from benchmarks.peak_memory import peak_megabytes

JOBS = ("score", "errors", "report", "overview")
SYSTEMS = {"first": 0.9, "second": 0.8, "third": 0.6}  # the share of each one's captions that are right
REFERENCES = 8  # for each pair
PAIRS_WITH_MAPS = 8000
DRAWN_SCENES = 500  # drawing is slow, so each is used again with new wordings and colors


def write_dataset(root: Path, pairs: int) -> None:
    """CLEVR-Change's layout, with empty image files. All pairs are in the test split."""
    import numpy as np

    from cortex.clevr.captions import reference_captions
    from cortex.clevr.graph import ATTRIBUTES
    from cortex.clevr.scenes.generate import VIEWS
    from cortex.clevr.scenes.layout import draw_pairs
    from cortex.data.changes import CHANGE_TYPES

    scenes, generator, random = range(pairs // 2), np.random.default_rng(0), Random(0)
    drawn = [draw_pairs(generator, CHANGE_TYPES[n % len(CHANGE_TYPES)]) for n in range(DRAWN_SCENES)]
    colors = ATTRIBUTES["color"]
    changed, unchanged = dict[str, list[str]](), dict[str, list[str]]()
    for n in scenes:
        recolored = dict(zip(colors, random.sample(colors, len(colors)), strict=True))
        for captions, graph in zip((changed, unchanged), drawn[n % DRAWN_SCENES], strict=True):
            texts = [text.split() for text in reference_captions(graph, random, REFERENCES)]
            captions[f"CLEVR_default_{n:06d}.png"] = [" ".join(recolored.get(w, w) for w in words) for words in texts]
    types = {kind: [f"{n:06d}.png" for n in scenes[k :: len(CHANGE_TYPES)]] for k, kind in enumerate(CHANGE_TYPES)}
    files = {"change_captions": changed, "no_change_captions": unchanged, "type_mapping": types}
    for name, content in {**files, "splits": {"test": list(scenes)}}.items():
        (root / f"{name}.json").write_text(json.dumps(content))
    for view, folder in VIEWS.items():
        (root / folder).mkdir()
        for n in scenes:
            (root / folder / f"CLEVR_{view}_{n:06d}.png").touch()


def write_predictions(root: Path) -> None:
    from cortex.data.layouts.folders import open_dataset

    pairs, random = open_dataset(root).pairs, Random(1)
    for name, share in SYSTEMS.items():
        sources = {pair.id: pair if random.random() < share else random.choice(pairs) for pair in pairs}
        captions = {pair_id: random.choice(source.references) for pair_id, source in sources.items()}
        (root / f"{name}.json").write_text(json.dumps(captions))


def measured(job: str, root: Path) -> dict[str, float]:
    command = [sys.executable, "-m", "benchmarks.scale", "--inside", job, str(root)]
    settings = {**os.environ, "CORTEX_HOME": str(root / "home")}
    done = subprocess.run(command, env=settings, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return dict(json.loads(done.stdout.splitlines()[-1]))


def run_inside(job: str, root: Path) -> None:
    """Does one job, and prints what it cost."""
    from cortex.cli import main as cortex

    files = [str(root / f"{name}.json") for name in SYSTEMS]
    found: dict[str, float] = {}
    if job == "score":
        assert not cortex(["score", *files, "--references", str(root), "--metrics", "bleu-4,rouge,cider"])
    elif job == "errors":
        for file in files:
            assert not cortex(["errors", file, "--references", str(root)])
    elif job == "report":
        options = [word for file in files for word in ("--predictions", file)]
        assert not cortex(["report", str(root), *options, "--out", str(root / "report.html")])
    elif job == "overview":
        found["filter_ms"] = open_overview(root, files)
    else:
        from cortex.data.predictions.files import read_predictions

        assert read_predictions(root / "maps.json").extras[str(PAIRS_WITH_MAPS - 1)]["maps"].read()["static"]
    usage = [resource.getrusage(whose) for whose in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    found |= {"seconds": sum(one.ru_utime + one.ru_stime for one in usage), "megabytes": peak_megabytes()}
    print(json.dumps(found))


def open_overview(root: Path, files: list[str]) -> float:
    """Waits for the page as a browser does. Returns the CPU milliseconds of a filter with search and sort."""
    from cortex.data.app_config import AppConfig
    from cortex.systems.loading import RunOptions
    from webapp.site import respond
    from webapp.workspace import Policy, Workspace

    workspace = Workspace(AppConfig([str(root)], predictions=files), RunOptions(), Policy())
    state = {"page": "overview", "split": "test"}
    selection = {"group": "first", "search": "red cube", "sort": "-verdict 1"}
    request = {"state": state, "command": "narrow", "arguments": selection}
    while respond(workspace, request)["waiting"]:
        time.sleep(0.5)
    start = time.process_time()
    assert "table" in dict(respond(workspace, request)["regions"])
    return 1000 * (time.process_time() - start)


def write_maps(path: Path) -> None:
    """One real record of `cortex predict --maps`, under many ids."""
    from cortex.cli import main as cortex

    cortex(["predict", "examples", "--system", "cortex", "--maps", "--out", str(path)])
    record = json.loads(path.read_text())[0]
    with path.open("w") as file:
        for n in range(PAIRS_WITH_MAPS):
            file.write(("," if n else "[") + json.dumps({**record, "image_id": str(n)}))
        file.write("]")


def beside_pycocoevalcap(root: Path) -> list[list[str]]:
    from pycocoevalcap.bleu.bleu import Bleu
    from pycocoevalcap.cider.cider import Cider
    from pycocoevalcap.rouge.rouge import Rouge
    from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

    from cortex.data.layouts.folders import open_dataset
    from cortex.data.predictions.files import read_predictions
    from cortex.evaluation.metrics.scores import Scoring

    dataset = open_dataset(root)
    system = read_predictions(root / "first.json").match(dataset)

    def stock() -> None:
        references = {pair.id: [{"caption": text} for text in pair.references] for pair in dataset.pairs}
        captions = {pair_id: [{"caption": text}] for pair_id, text in system.captions.items()}
        tokenized = [PTBTokenizer().tokenize(texts) for texts in (references, captions)]
        Bleu(4).compute_score(*tokenized, verbose=0)
        Rouge().compute_score(*tokenized)
        Cider().compute_score(*tokenized)

    theirs = median_ms(stock, 1) / 1000
    ours = median_ms(lambda: Scoring(dataset, [system], "all", use_java=True).scores(), 1) / 1000
    return [
        [f"pycocoevalcap: BLEU-4, ROUGE-L and CIDEr on {len(dataset.pairs):,} pairs", f"{theirs:.1f} s"],
        ["Ours, with 1,000 resamples and all slices", f"{ours:.1f} s"],
    ]


def extras(root: Path) -> list[list[str]]:
    write_maps(root / "maps.json")
    size, cost = (root / "maps.json").stat().st_size / 1e6, measured("maps", root)
    opening = [f"Opening {PAIRS_WITH_MAPS:,} predictions with maps ({size:.0f} MB)", described(cost)]
    return [opening, *beside_pycocoevalcap(root)]


def described(cost: dict[str, float]) -> str:
    text = f"{cost['seconds']:.1f} s, {cost['megabytes']:,.0f} MB"
    return f"{text}; a filter {cost['filter_ms']:.0f} ms" if "filter_ms" in cost else text


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, nargs="+", default=[8000, 80_000])
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument("--no-extras", action="store_true", help="leave out pycocoevalcap, and the file with maps")
    parser.add_argument("--inside", nargs=2, metavar=("JOB", "FOLDER"), help="do one job in this process")
    arguments = parser.parse_args()
    if arguments.inside:
        return run_inside(arguments.inside[0], Path(arguments.inside[1]))

    costs: dict[str, list[dict[str, float]]] = {job: [] for job in arguments.jobs}
    for pairs in arguments.pairs:
        with tempfile.TemporaryDirectory() as folder:
            write_dataset(Path(folder), pairs)
            write_predictions(Path(folder))
            for job in arguments.jobs:
                costs[job].append(measured(job, Path(folder)))
                print(f"{job}, {pairs:,} pairs: {described(costs[job][-1])}", file=sys.stderr)
            if pairs == arguments.pairs[0] and not arguments.no_extras:
                table(["Measure", "Result"], *extras(Path(folder)))
    rows = [
        [job, *map(described, found), f"{found[-1]['seconds'] / found[0]['seconds']:.1f}"]
        for job, found in costs.items()
    ]
    table(["Job", *(f"{pairs:,} pairs" for pairs in arguments.pairs), "Growth of time"], *rows)


if __name__ == "__main__":
    main()
