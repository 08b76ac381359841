"""The rules' verdicts on wordy answers, such as chat models write.

free_text_answers.jsonl holds captions with their references and the verdict that each is due. A model wrote and
labelled them. The held-out part was written after the rules, and no rule was changed for it.
"""

from __future__ import annotations

import argparse
import json
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import share, table
from cortex.clevr.judge import GrammarJudge
from cortex.data.dataset import Dataset, Pair
from cortex.evaluation.judges.free_text.judge import FreeTextJudge
from cortex.evaluation.judges.judging import Truth

JUDGES = {"free_text": FreeTextJudge(), "clevr": GrammarJudge()}
PARTS = ("held out", "tuning")
TIMED = 8000


class Answer(NamedTuple):
    part: str
    kind: str
    judge: str
    references: tuple[str, ...]
    caption: str
    due: str

    @property
    def verdict(self) -> str:
        pair = Pair("0", references=self.references)
        truth = Truth(pair, None, Dataset("answers", "table", Path(), [pair]))
        return JUDGES[self.judge].judge(self.caption, truth).verdict


def answers() -> Iterator[Answer]:
    for line in Path(__file__).with_suffix(".jsonl").read_text(encoding="utf-8").splitlines():
        group = json.loads(line)
        for caption, due in group["captions"].items():
            yield Answer(group["part"], group["kind"], group["judge"], tuple(group["references"]), caption, due)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--errors", action="store_true", help="list those of the tuning part")
    parser.add_argument("--speed", action="store_true", help=f"also time {TIMED:,} of these captions")
    arguments = parser.parse_args()
    hits: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for answer in answers():
        verdict = answer.verdict
        hits[answer.kind, answer.part].append(verdict == answer.due)
        hits["all", answer.part].append(verdict == answer.due)
        if arguments.errors and verdict != answer.due and answer.part == "tuning":
            print(f"{answer.caption!r}: {verdict}, and {answer.due} is due")
    kinds = [kind for kind in dict.fromkeys(kind for kind, _ in hits) if kind != "all"]
    rows = [[kind, *(f"{sum(hits[kind, part])}/{len(hits[kind, part])}" for part in PARTS)] for kind in kinds]
    table(["Kind", *PARTS], *rows, ["all", *(share(hits["all", part]) for part in PARTS)])

    if arguments.speed:
        start = time.process_time()
        for count, answer in enumerate(islice(cycle(answers()), TIMED)):
            _ = answer._replace(caption=f"{answer.caption} {count + 1000}").verdict  # a caption that no cache holds
        print(f"{TIMED:,} wordy captions are judged in {time.process_time() - start:.1f} s of CPU time.")


if __name__ == "__main__":
    main()
