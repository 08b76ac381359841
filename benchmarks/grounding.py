"""Do ITDA's maps point right after `cortex fit`, with and without our grounding from sentences?

    python -m benchmarks.grounding [--domains shapes photos digits] [--plain] [--whatsup DIR]

Each domain has 300 drawn pairs, and is fitted with the defaults. A static map is right when it peaks inside the box of
its sentence's subject, on the test split. For What'sUp, see `left_right_order`.
"""

from __future__ import annotations

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.toy_domains import DOMAINS, write_dataset
from cortex.data.inputs import InputPair
from cortex.data.layouts.folders import open_dataset
from cortex.explanation import Explanation
from cortex.systems.loading import load_system
from cortex.systems.options import RunOptions
from cortex.training.fit.folder import Choices
from cortex.training.fit.plan import Plan, make_plan
from cortex.training.run import train

PAIRS = 300
FOLDS = 5


def fitted(table: Path, out: Path, plain: bool) -> tuple[Plan, list[Explanation]]:
    """CORTEX as `cortex fit` trains it, and what it says of the test pairs."""
    plan = make_plan(str(table), out, Choices(plain=plain), RunOptions())
    train(plan.request("cortex", 0), plan.options, plan.dataset)
    pairs = [InputPair.of(pair) for pair in plan.dataset.in_split("test")]
    return plan, load_system(plan.folder("cortex", 0)).explain(pairs)


def peak(grid: np.ndarray) -> np.ndarray:
    """Across and down, in fractions of the image."""
    return ((np.array(np.unravel_index(grid.argmax(), grid.shape)) + 0.5) / grid.shape)[::-1]


def pointing(name: str, work: Path, plain: bool) -> str:
    domain = DOMAINS[name]
    truth = write_dataset(domain, work / name, PAIRS)
    started = time.process_time()
    plan, explanations = fitted(work / name / "pairs.json", work / f"{name}-{plain}", plain)
    seconds = time.process_time() - started
    hits, exact = [], []
    for pair, explanation in zip(plan.dataset.in_split("test"), explanations, strict=True):
        exact.append(explanation.caption in pair.references)
        for side, image in (("before", pair.before), ("after", pair.after)):
            subjects = truth[Path(str(image)).name].values()
            for thing, grid in zip(subjects, explanation.maps["static"][side], strict=True):
                if thing:
                    hits.append(abs(peak(grid) * domain.size - (thing.x, thing.y)).max() <= domain.side / 2)
    chance = domain.side**2 / np.prod(domain.size)
    return (
        f"{name}{' --plain' if plain else ''}: {np.mean(hits):.1%} of {len(hits)} maps right (chance {chance:.1%}), "
        f"{sum(exact)} of {len(exact)} captions exact, {seconds:.0f} CPU seconds"
    )


def left_right_order(folder: Path, work: Path) -> str:
    """A photo's sentences name its two things ("There is a mug."), from its file name, and never say where they are.

    Each fold tests a fifth of the pairs, and trains on those that share no photo with them.
    """
    pairs = open_dataset(folder / "pairs.csv").pairs
    right = {}
    for fold in range(FOLDS):
        rows = []
        for number, pair in enumerate(pairs):
            row: dict[str, object] = {"caption": pair.references[0], "split": "train"}
            if number % FOLDS == fold:
                row["split"] = "test"
            for side, image in (("before", str(pair.before)), ("after", str(pair.after))):
                row |= {side: str(Path(image).absolute()), f"sentences_{side}": _two_sentences(image)}
            rows.append(row)
        (table := work / f"whatsup-{fold}.json").write_text(json.dumps(rows))
        plan, explanations = fitted(table, work / f"whatsup-{fold}", plain=False)
        for pair, explanation in zip(plan.dataset.in_split("test"), explanations, strict=True):
            for side, image in (("before", str(pair.before)), ("after", str(pair.after))):
                first, second = (peak(grid)[0] for grid in explanation.maps["static"][side])
                if "_left_of_" in image or "_right_of_" in image:
                    right[image] = first < second if "_left_of_" in image else first > second
    return f"whatsup: {sum(right.values())} of {len(right)} photos have their two peaks in the true left-right order"


def _two_sentences(image: str) -> list[str]:
    """From a name such as cup_left_of_remote.jpeg."""
    words = Path(image).stem.split("_")
    return [f"There is a {thing.replace('-', ' ')}." for thing in (words[0], words[-1])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--domains", nargs="*", choices=list(DOMAINS), default=list(DOMAINS))
    parser.add_argument("--plain", action="store_true", help="also train each without grounding")
    parser.add_argument("--whatsup", type=Path, metavar="DIR", help="pairs.csv and images/ of What'sUp")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        for name in arguments.domains:
            for plain in (False, True)[: 1 + arguments.plain]:
                print(pointing(name, Path(work), plain), flush=True)
        if arguments.whatsup:
            print(left_right_order(arguments.whatsup, Path(work)))


if __name__ == "__main__":
    main()
