"""Say what is wrong with each caption of a prediction file."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from cortex.cli import options
from cortex.errors import CortexError
from cortex.garbage_collection import collector_paused
from cortex.plurals import counted

if TYPE_CHECKING:
    from cortex.annotations.overrides import Overrides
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
    options.add_no_cache(parser)
    options.add_fields(parser, references=True)


def add_judge(parser: ArgumentParser) -> None:
    text = "let a language model on an OpenAI-compatible server judge, in place of the rules"
    parser.add_argument("--judge", metavar="URL#MODEL", help=text)
    parser.add_argument("--only-unparsed", action="store_true", help="ask that model only what the rules cannot read")


def chosen_judge(arguments: Namespace, dataset: Dataset, systems: Sequence[Predictions]) -> Judge | None:
    """The model of --judge, once it has answered for every caption of `systems`."""
    if arguments.judge is None:
        if arguments.only_unparsed:
            raise CortexError("--only-unparsed needs --judge URL#MODEL.")
        return None
    from cortex.evaluation.judges.judging import Truth
    from cortex.evaluation.judges.model_judge import ModelJudge
    from cortex.storage.disk_cache import DiskCache
    from cortex.systems.split_run import SERVER_REMARK

    store = DiskCache(reuse=not arguments.no_cache)
    judge = ModelJudge.at(arguments.judge, store, arguments.only_unparsed)
    captions = [
        (caption, Truth.of(dataset, dataset.by_id[pair_id]))
        for system in systems
        for pair_id, caption in system.captions.items()
    ]
    try:
        options.with_progress(judge.prepare(captions), len(captions), "Judging")
    except CortexError as error:
        raise CortexError(f"--judge: {error} The answers so far are in the cache, and a rerun uses them.") from error
    if judge.malformed:
        options.warn([f"{counted(judge.malformed, 'answer')} of the judge named no verdict: counted as unparsed."])
    if judge.refused:
        options.warn([f"The judge's server refused {counted(judge.refused, 'caption')}: counted as unparsed."])
    if judge.server.id in store.reused:
        options.warn([f"Note: {SERVER_REMARK}"])
    return judge


def run(arguments: Namespace) -> str:
    from cortex.data.predictions.files import LEAK
    from cortex.evaluation.judges.judging import VERDICTS, Truth, scope_of

    dataset = options.chosen_references(arguments)
    system = _one_system(arguments, dataset)
    judge = chosen_judge(arguments, dataset, [system])
    overrides = _overrides(arguments, dataset, system)
    with collector_paused():
        judgements = {
            pair_id: Truth.of(dataset, dataset.by_id[pair_id], overrides, judge).judge(caption)
            for pair_id, caption in system.captions.items()
        }
    counts = Counter(judgement.verdict for judgement in judgements.values())
    scope = scope_of(dataset, judge)
    judges = [None, judge] if judge else [None]  # None is the dataset's own
    agreements = list(filter(None, (overrides.agreement(dataset, each) for each in judges)))

    if arguments.json:
        pairs = {system.spellings[i]: _entry(system.captions[i], judgement) for i, judgement in judgements.items()}
        report = {
            "pairs": pairs,
            "counts": {verdict: counts[verdict] for verdict in VERDICTS},
            "judge": scope.judge,
            "not_checked": list(scope.unchecked),
            "note": scope.note,
            "overrides": len(overrides),
            "agreement": [agreement._asdict() for agreement in agreements],
        }
        return json.dumps(report | {"leak": LEAK} if system.leak else report)
    notes = [scope.note]
    if agreements:
        notes.append(f"The counts include {counted(len(overrides), 'verdict')} that you gave in the app.")
        notes += [agreement.sentence for agreement in agreements]
    if system.leak:
        notes.append(f"Under the {LEAK}.")
    return _table(counts, scope) + "\n" + "\n".join(notes)


def _one_system(arguments: Namespace, dataset: Dataset) -> Predictions:
    systems = options.matched_files([arguments.predictions], dataset, arguments)
    if len(systems) > 1:
        names = ", ".join(system.name for system in systems)
        raise CortexError(f"{arguments.predictions}: holds several systems ({names}). Choose one with --caption-field.")
    pairs = [dataset.by_id[pair_id] for pair_id in systems[0].captions]
    if not any(any(pair.references) or pair.change_type or dataset.scene(pair) for pair in pairs):
        raise CortexError(f"{arguments.references}: has no captions and no change types to judge these pairs by.")
    return systems[0]


def _overrides(arguments: Namespace, dataset: Dataset, system: Predictions) -> Overrides:
    """Those on this system's captions."""
    from cortex.annotations.overrides import Overrides, OverrideStore

    if arguments.no_overrides:
        return Overrides()
    try:
        return OverrideStore().on(dataset).of_captions(system.captions)
    except CortexError as error:
        raise CortexError(f"{error} --no-overrides judges without them.") from error


def _entry(caption: str, judgement: Judgement) -> dict[str, Any]:
    entry: dict[str, Any] = {"verdict": judgement.verdict, "caption": caption, "reasons": judgement.reasons}
    if judgement.decided_by:
        entry["reference"] = judgement.decided_by
    if judgement.overlap is not None:
        entry["overlap"] = judgement.overlap
    if judgement.by_person:
        entry |= {"overridden": True, "judge_verdict": judgement.judges_verdict}
    return entry


def _table(counts: Mapping[str, int], scope: Scope) -> str:
    from cortex.evaluation.judges.judging import NOT_CHECKED, VERDICTS
    from cortex.export.tables.plain import format_table

    total = sum(counts.values())
    rows = [["Verdict", "The caption", "Pairs", "Share"]]
    for verdict, meaning in VERDICTS.items():
        count = counts[verdict]
        figures = [f"{count:,}", f"{count / total:.1%}"] if scope.shows(verdict, count) else [NOT_CHECKED, ""]
        rows.append([verdict, meaning, *figures])
    return format_table(rows, left=2)
