"""The free-text judge's agreement with model-labelled references of Spot-the-Diff and LEVIR-CC, and its speed.

DATA holds spot-the-diff/annotations/ and levir-cc/LevirCCcaptions.json. free_text_labels.json says what each sampled
sentence claims, as in "p-" for a person removed; "=" is no change, and "?" a sentence too unclear to label. From a
label follow probe captions that are right, reversed, silent or about another thing, and the verdict that each is due.
"""

from __future__ import annotations

import argparse
import json
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from random import Random

from benchmarks.common import share, table
from cortex.data.dataset import Dataset, Pair
from cortex.evaluation.judges.judging import Truth

NOUNS = {"p": "person", "v": "car", "b": "house", "r": "road", "g": "tree", "l": "parking lot", "w": "pond"}
ENDINGS = {"+": ("has appeared", "is there now"), "-": ("is gone", "is no longer there"), "~": ("has moved",) * 2}
OTHERS = {"Spot-the-Diff": "pv", "LEVIR-CC": "brgw"}


def sentences(data: Path) -> dict[str, list[str]]:
    spot = json.loads((data / "spot-the-diff/annotations/test.json").read_text())
    levir = json.loads((data / "levir-cc/LevirCCcaptions.json").read_text())["images"]
    return {
        "Spot-the-Diff": [text for record in spot for text in record["sentences"]],
        "LEVIR-CC": [s["raw"] for image in levir[len(levir) // 2 :] if image["changeflag"] for s in image["sentences"]],
    }


def probes(label: str, others: str, random: Random) -> Iterator[tuple[str, str, str]]:
    """Kind of probe, caption and due verdict."""

    def caption(claim: str) -> str:
        return f"a {NOUNS[claim[0]]} {random.choice(ENDINGS[claim[1]])}"

    yield "silent", "there is no change", "correct" if label == "=" else "missed"
    if label == "=":
        yield "another thing", caption(others[0] + "+"), "hallucinated"
        return
    claims = label.split()
    yield "right", caption(claim := random.choice(claims)), "correct"
    if (turned := claim[0] + {"+": "-", "-": "+", "~": "-"}[claim[1]]) not in claims:
        yield "reversed", caption(turned), "wrong_type"
    if unnamed := [thing for thing in others if thing not in label]:
        yield "another thing", caption(random.choice(unnamed) + random.choice("+-")), "unsupported"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--errors", action="store_true", help="list those of the tuning part")
    arguments = parser.parse_args()
    labels, texts = json.loads(Path(__file__).with_name("free_text_labels.json").read_text()), sentences(arguments.data)
    kinds = ("right", "reversed", "silent", "another thing")
    rows: list[list[object]] = [["Dataset", "Part", "Sentences", "Verdicts right", *kinds]]
    for name, parts in labels.items():
        dataset = Dataset(name, name, Path(), [Pair("0", references=(text,)) for text in texts[name]])
        tuned: set[str] = set()
        for part, sample in parts.items():
            hits, random, marks = defaultdict(list), Random(0), sample["labels"].split(";")
            drawn = Random(sample["seed"]).sample([text for text in texts[name] if text not in tuned], len(marks))
            tuned |= set(drawn)
            for text, label in zip(drawn, marks, strict=True):
                for kind, caption, due in probes(label, OTHERS[name], random) if label != "?" else ():
                    given = Truth(Pair("0", references=(text,)), None, dataset).judge(caption).verdict
                    hits[kind].append(given == due)
                    if arguments.errors and given != due and part == "tuning":
                        print(f"{text} [{label}] {caption}: {given}")
            counts = (f"{sum(hits[kind])}/{len(hits[kind])}" for kind in kinds)
            clear = f"{len(marks) - marks.count('?')} of {len(marks)}"
            rows.append([name, part, clear, share([hit for kind in kinds for hit in hits[kind]]), *counts])
    table(*rows)

    train = json.loads((arguments.data / "spot-the-diff/annotations/train.json").read_text())[:8001]
    pairs = [Pair(str(n), references=tuple(record["sentences"])) for n, record in enumerate(train)]
    dataset, start = Dataset("train", "Spot-the-Diff", Path(), pairs), time.process_time()
    for pair, following in pairwise(pairs):
        Truth.of(dataset, pair).judge(f"and {next(iter(following.references), '')}")  # a caption that no cache holds
    print(f"{len(pairs) - 1:,} pairs of Spot-the-Diff are judged in {time.process_time() - start:.1f} s of CPU time.")


if __name__ == "__main__":
    main()
