"""Say what is wrong with each caption of a prediction file."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from cortex.cli import options
from cortex.cli.model_options import add_model_options
from cortex.errors import CortexError
from cortex.garbage_collection import collector_paused
from cortex.plurals import counted

if TYPE_CHECKING:
    from cortex.data.dataset import Dataset
    from cortex.data.predictions.files import Predictions
    from cortex.evaluation.judges.judging import Judge, Judgement, Scope

EXAMPLE = "cortex errors cortex.json --references examples"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("predictions", metavar="PREDICTIONS")
    parser.add_argument("--references", required=True, metavar="FILE", help="a file of references, or a dataset")
    parser.add_argument("--json", action="store_true", help="print every pair's verdict as JSON")
    parser.add_argument("--no-overrides", action="store_true", help="ignore the verdicts that you gave in the app")
    add_judge(parser)
    options.add_split(parser)
    add_model_options(parser, "no_cache")
    options.add_fields(parser, references=True)


def add_judge(parser: ArgumentParser) -> None:
    text = "let a language model on an OpenAI-compatible server judge, in place of the rules"
    parser.add_argument("--judge", metavar="URL#MODEL", help=text)
    parser.add_argument("--only-unparsed", action="store_true", help="ask that model only what the rules cannot read")


def chosen_judge(
    arguments: Namespace, dataset: Dataset, systems: Sequence[Predictions], with_control: bool = True
) -> Judge | None:
    """The model of --judge, once it has answered for every caption of `systems`, and for their shuffled control."""
    if arguments.judge is None:
        if arguments.only_unparsed:
            raise CortexError("--only-unparsed needs --judge URL#MODEL.")
        return None
    from cortex.evaluation.judges.control import shuffled_captions
    from cortex.evaluation.judges.judging import Truth
    from cortex.evaluation.judges.model_judge import ModelJudge
    from cortex.storage.disk_cache import DiskCache

    judge = ModelJudge(arguments.judge, DiskCache(reuse=not arguments.no_cache), arguments.only_unparsed)
    asked = [system.captions for system in systems]
    if with_control:
        asked += [shuffled_captions(dataset, system.captions) for system in systems]
    captions = [(text, Truth.of(dataset, dataset.by_id[pair_id])) for each in asked for pair_id, text in each.items()]
    try:
        options.with_progress(judge.prepare(captions), len(captions), "Judging")
    except CortexError as error:
        raise CortexError(f"--judge: {error} The answers so far are in the cache, and a rerun uses them.") from error
    if judge.malformed:
        options.warn([f"{counted(judge.malformed, 'answer')} of the judge named no verdict: counted as unparsed."])
    if judge.refused:
        options.warn([f"The judge's server refused {counted(judge.refused, 'caption')}: counted as unparsed."])
    return judge


def run(arguments: Namespace) -> str:
    from cortex.annotations.overrides import Overrides, OverrideStore
    from cortex.data.predictions.files import LEAK
    from cortex.evaluation.judges.control import CONTROL_NOTE, shuffled_control
    from cortex.evaluation.judges.judging import Truth, scope_of
    from cortex.evaluation.metrics.splits import on_split, scored_split, split_heading

    dataset = options.chosen_references(arguments)
    [system] = options.matched_runs([arguments.predictions], dataset, arguments)
    split = scored_split(dataset, [system], arguments.split)
    system = on_split(system, dataset, split)
    pairs = [dataset.by_id[pair_id] for pair_id in system.captions]
    if not any(any(pair.references) or pair.change_type or dataset.scene(pair) for pair in pairs):
        raise CortexError(f"{arguments.references}: has no captions and no change types to judge these pairs by.")
    try:
        overrides = Overrides() if arguments.no_overrides else OverrideStore().on(dataset).of_captions(system.captions)
    except CortexError as error:
        raise CortexError(f"{error} --no-overrides judges without them.") from error

    with_control = not (arguments.json and arguments.judge)  # it doubles a model's work, so only a table gets it
    judge = chosen_judge(arguments, dataset, [system], with_control)
    with collector_paused():
        judgements = {p.id: Truth.of(dataset, p, overrides, judge).judge(system.captions[p.id]) for p in pairs}
        control = shuffled_control(dataset, system.captions, judge) if with_control else Counter()
    counts = Counter(judgement.outcome for judgement in judgements.values())
    scope = scope_of(dataset, judge)
    judges = [None, judge] if judge else [None]  # None is the dataset's own
    agreements = list(filter(None, (overrides.agreement(dataset, each) for each in judges)))

    if arguments.json:
        report = {
            "pairs": {system.spellings[i]: _entry(system.captions[i], found) for i, found in judgements.items()},
            "split": split,
            **_totals(counts),
            "shuffled": _totals(control) if control else None,
            "judge": scope.judge,
            "not_checked": list(scope.unchecked),
            "note": scope.note,
            "overrides": len(overrides),
            "agreement": [agreement._asdict() for agreement in agreements],
        }
        return json.dumps(report | {"leak": LEAK} if system.leak else report)
    notes = [CONTROL_NOTE, scope.note] if control else [scope.note]
    if agreements:
        notes.append(f"The counts include {counted(len(overrides), 'verdict')} that you gave in the app.")
        notes += [agreement.sentence for agreement in agreements]
    if system.leak:
        notes.append(f"Under the {LEAK}.")
    title = f"Verdicts on {system.name} ({split_heading(dataset, split)}, {counted(len(judgements), 'pair')})"
    return _table(title, counts, control, scope, notes)


def _entry(caption: str, judgement: Judgement) -> dict[str, Any]:
    entry: dict[str, Any] = {"verdict": judgement.verdict, "caption": caption, "reasons": judgement.reasons}
    if judgement.unchecked:
        entry["unchecked"] = judgement.unchecked
    if judgement.decided_by:
        entry["reference"] = judgement.decided_by
    if judgement.overlap is not None:
        entry["overlap"] = judgement.overlap
    if judgement.by_person:
        entry |= {"overridden": True, "judge_verdict": judgement.judges_verdict}
    return entry


def _totals(outcomes: Counter[str]) -> dict[str, Any]:
    """The count of "correct" is that of the confirmed captions and the partly checked ones together."""
    from cortex.evaluation.judges.judging import PARTLY_CHECKED, VERDICTS

    confirmed, partly_checked = outcomes["correct"], outcomes[PARTLY_CHECKED]
    counts = {verdict: outcomes[verdict] for verdict in VERDICTS} | {"correct": confirmed + partly_checked}
    return {"counts": counts, "confirmed": confirmed, PARTLY_CHECKED: partly_checked}


def _table(title: str, counts: Counter[str], control: Counter[str], scope: Scope, notes: Sequence[str]) -> str:
    from cortex.evaluation.judges.judging import NOT_CHECKED, OUTCOMES
    from cortex.export.tables.table import Table, format_tables

    columns = {"Share": counts, "Shuffled": control} if control else {"Share": counts}
    rows: list[list[object]] = [["Verdict", "The caption", "Pairs", *columns]]
    for outcome, meaning in OUTCOMES.items():
        figures = [counts[outcome], *(f"{each[outcome] / each.total():.1%}" for each in columns.values())]
        if not scope.shows(outcome, counts[outcome]):
            figures = [NOT_CHECKED, *("" for _ in columns)]
        rows.append([outcome, meaning, *figures])
    return format_tables([Table.of(title, rows, notes)]).rstrip()
