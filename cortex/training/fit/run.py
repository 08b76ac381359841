"""Carries out a plan: describes the images, trains each system, and captions the test split. Every step resumes."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from cortex.data.changes import NO_CHANGE
from cortex.data.dataset import Dataset, Pair
from cortex.data.inputs import InputPair
from cortex.data.text import read_json
from cortex.errors import CortexError
from cortex.evaluation.judges.judging import Truth
from cortex.files import check_version, check_writable, write_json
from cortex.rte.source import SentenceSource
from cortex.rte.table import TABLE
from cortex.storage.digests import file_digest, fingerprint
from cortex.systems.checkpoints.assembly import build_parts
from cortex.systems.loading import load_system
from cortex.systems.runner import Runner
from cortex.systems.split_run import CaptionRun
from cortex.training.fit.plan import Plan
from cortex.training.fit.splits import SPLITS
from cortex.training.recipe import start_or_resume
from cortex.training.run import train
from cortex.training.state import STATE

RECORD = "splits.json"
RECORD_VERSION = 1
PAIRS = "pairs.json"
LEAK_SHARE = 0.9  # equal sentences give the label away if they predict it so well
Captions = dict[str, str]  # by pair id


def run_plan(plan: Plan) -> dict[str, list[Captions]]:
    """Each system's captions of the test split, by seed."""
    out = plan.choices.out
    check_writable(out / RECORD)
    runs = [(system, seed) for seed in range(plan.choices.seeds) for system in plan.systems]
    parts = build_parts(plan.request(*runs[0]).config.parts, Path(), plan.options)  # a wrong name fails now
    parts.encode([InputPair.of(plan.dataset.pairs[0], plan.options.open_store())])  # and so does a dead server
    _record_splits(plan)
    for system, seed in runs:
        start_or_resume(plan.request(system, seed), plan.options)  # refuses a folder of another recipe

    pairs = _with_sentences(plan, parts.rte) if parts.rte else plan.dataset.pairs
    write_json(out / PAIRS, [_row(pair) for pair in pairs], indent=1)
    if parts.rte and sentences_give_the_label_away(plan.dataset, pairs):
        print(
            "Warning: the two images have equal sentences exactly when nothing changed. CORTEX can read that label "
            "from the text, and DIRL cannot, so the comparison favors CORTEX. Describe each image on its own.",
            file=sys.stderr,
        )

    captions: dict[str, list[Captions]] = {system: [] for system in plan.systems}
    for system, seed in runs:
        train(plan.request(system, seed), plan.options, plan.dataset)
        captions[system].append(_test(plan, system, seed))
    return captions


def predictions_file(out: Path, system: str, seed: int | str) -> Path:
    return out / "predictions" / f"{system}-{seed}.json"


def sentences_give_the_label_away(dataset: Dataset, pairs: Sequence[Pair]) -> bool:
    def is_unchanged(pair: Pair) -> bool:
        reference = next(filter(None, pair.references))
        return NO_CHANGE in (pair.change_type, Truth.of(dataset, pair).judge(reference).true_type)

    equal = {pair.id for pair in pairs if sorted(pair.sentences_before or ()) == sorted(pair.sentences_after or ())}
    if not equal:
        return False
    unchanged = {pair.id for pair in pairs if is_unchanged(pair)}
    return len(equal & unchanged) >= LEAK_SHARE * max(len(equal), len(unchanged))


def _record_splits(plan: Plan) -> None:
    """Refuses to go on with other data, whose test pairs may have been trained on."""
    path, pairs = plan.choices.out / RECORD, plan.dataset.pairs
    images = [(file_digest(str(pair.before)), file_digest(str(pair.after))) for pair in pairs]
    texts = [(pair.id, pair.split, pair.references, pair.sentences_before, pair.sentences_after) for pair in pairs]
    record = {
        "version": RECORD_VERSION,
        "data": fingerprint(images, texts),
        "sentences": plan.options.rte and fingerprint(plan.options.rte.rpartition("#")[2]),  # a server may move
        "made": plan.made_splits,
        **{split: [pair.id for pair in plan.dataset.in_split(split)] for split in SPLITS},
    }
    if path.exists() and any(plan.choices.out.glob(f"*/{STATE}")):
        stored = read_json(path)
        check_version(path, stored.get("version"), RECORD_VERSION)
        if stored["data"] != record["data"]:
            raise CortexError(f"{plan.choices.out}: was started with other pairs or captions. Use another folder.")
        if plan.choices.dirl_only:
            record["sentences"] = stored["sentences"]
        elif (plan.folder("cortex", 0) / STATE).exists() and stored["sentences"] != record["sentences"]:
            raise CortexError(f"{plan.choices.out}: was started with another --rte. Restore it, or use another folder.")
    write_json(path, record, indent=1)


def _with_sentences(plan: Plan, source: SentenceSource) -> list[Pair]:
    """A VLM's answers go into the cache, where training and the app find them."""
    store = plan.options.open_store()
    pairs, described = plan.dataset.pairs, []
    batch = max(1, source.batch // 2)
    with tqdm(total=len(pairs), desc="Describing", unit="pair", disable=source.id == TABLE) as bar:
        for start in range(0, len(pairs), batch):
            rows = pairs[start : start + batch]
            texts = source.describe([image for pair in InputPair.sharing(rows, store) for image in pair.images])
            for pair, before, after in zip(rows, texts[::2], texts[1::2], strict=True):
                sentences = tuple(before.sentences), tuple(after.sentences)
                described.append(pair._replace(sentences_before=sentences[0], sentences_after=sentences[1]))
            bar.update(len(rows))
    return described


def _row(pair: Pair) -> dict[str, object]:
    row = {
        "id": pair.id,
        "before": str(Path(str(pair.before)).absolute()),
        "after": str(Path(str(pair.after)).absolute()),
        "captions": pair.references,
        "type": pair.change_type,
        "split": pair.split,
        "sentences_before": pair.sentences_before,
        "sentences_after": pair.sentences_after,
    }
    return {column: value for column, value in row.items() if value is not None}


def _test(plan: Plan, name: str, seed: int) -> Captions:
    options = plan.options if name == "cortex" else replace(plan.options, rte=None)
    system = load_system(plan.folder(name, seed).absolute(), options)
    run = CaptionRun(name, system, plan.dataset.in_split("test"), Runner(options.open_store()))
    for _ in tqdm(run.steps(), f"Testing {name}", len(run.pairs), unit="pair"):
        pass
    for line in run.report(name):
        print(line, file=sys.stderr)
    captions = run.captions.captions
    records = [{"image_id": pair_id, "caption": caption} for pair_id, caption in captions.items()]
    write_json(predictions_file(plan.choices.out, name, seed), records, indent=1)
    return captions
