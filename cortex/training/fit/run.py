"""Carries out a plan: describes the images, trains each system, and captions the test split. Every step resumes."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from cortex.data.changes import NO_CHANGE
from cortex.data.dataset import Dataset, Pair
from cortex.data.text import read_json
from cortex.encoders.weights import SENTENCE_MATCH
from cortex.errors import CortexError
from cortex.evaluation.judges.judging import Truth
from cortex.evaluation.probes.sentence_match import SentenceCheck
from cortex.files import check_version, write_json
from cortex.storage.digests import file_digest, fingerprint
from cortex.systems.checkpoints.assembly import build_parts
from cortex.systems.describing import describe_ahead
from cortex.systems.frozen import FrozenParts
from cortex.systems.loading import load_system
from cortex.systems.options import RunOptions
from cortex.systems.runner import Runner
from cortex.systems.split_run import CaptionRun, left_out
from cortex.training.captioner.arrays import ImageList
from cortex.training.fit.folder import SPLIT_RECORD, write_pairs
from cortex.training.fit.plan import Plan
from cortex.training.fit.splits import SPLITS
from cortex.training.run import train
from cortex.training.state import STATE

RECORD_VERSION = 1
LEAK_SHARE = 0.9  # equal sentences give the label away if they predict it so well
Captions = dict[str, str]  # by pair id


def run_plan(plan: Plan) -> dict[str, list[Captions]]:
    """Each system's captions of the test split, by seed."""
    runs = [(system, seed) for seed in range(plan.seeds) for system in plan.systems]
    parts = build_parts(plan.request(*runs[0]).config.parts, Path(), plan.options)  # a wrong name fails now
    splits = _split_record(plan)
    pairs = _with_sentences(plan, parts) if parts.rte else plan.dataset.pairs  # and so does a dead server
    plan.stored.write(plan.out)
    write_json(plan.out / SPLIT_RECORD, splits, indent=1)
    write_pairs(plan.out, pairs)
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


def predictions_file(out: Path, name: str) -> Path:
    return out / "predictions" / f"{name}.json"


def sentences_give_the_label_away(dataset: Dataset, pairs: Sequence[Pair]) -> bool:
    def is_unchanged(pair: Pair) -> bool:
        reference = next(filter(None, pair.references))
        return NO_CHANGE in (pair.change_type, Truth.of(dataset, pair).judge(reference).true_type)

    equal = {pair.id for pair in pairs if sorted(pair.sentences_before or ()) == sorted(pair.sentences_after or ())}
    if not equal:
        return False
    unchanged = {pair.id for pair in pairs if is_unchanged(pair)}
    return len(equal & unchanged) >= LEAK_SHARE * max(len(equal), len(unchanged))


def _split_record(plan: Plan) -> dict[str, object]:
    """Refuses to go on with other data, whose test pairs may have been trained on."""
    path, pairs = plan.out / SPLIT_RECORD, plan.dataset.pairs
    images = [(file_digest(str(pair.before)), file_digest(str(pair.after))) for pair in pairs]
    texts = [(pair.id, pair.split, pair.references, pair.sentences_before, pair.sentences_after) for pair in pairs]
    record: dict[str, object] = {
        "version": RECORD_VERSION,
        "data": fingerprint(images, texts),
        "sentences": plan.options.rte and fingerprint(plan.options.rte.rpartition("#")[2]),  # a server may move
        "made": plan.splits.made,
        **{split: [pair.id for pair in plan.dataset.in_split(split)] for split in SPLITS},
    }
    if path.exists() and any(plan.out.glob(f"*/{STATE}")):
        stored = read_json(path)
        check_version(path, stored.get("version"), RECORD_VERSION)
        if stored["data"] != record["data"]:
            raise CortexError(f"{plan.out}: was started with other pairs or captions. Use another folder.")
        if plan.stored.choices.dirl_only:
            record["sentences"] = stored["sentences"]
        elif (plan.folder("cortex", 0) / STATE).exists() and stored["sentences"] != record["sentences"]:
            raise CortexError(f"{plan.out}: was started with another --rte. Restore it, or use another folder.")
    return record


def _with_sentences(plan: Plan, parts: FrozenParts) -> list[Pair]:
    """A VLM's answers go into the cache, where training and the app find them."""
    assert parts.rte
    store = plan.options.open_store()
    if failures := describe_ahead(parts, plan.dataset.pairs, store):
        raise CortexError(left_out(failures))
    images = ImageList(plan.dataset.pairs, store)
    chunks = images.chunks("Reading sentences", parts)
    sentences = [tuple(text.sentences) for _, chunk in chunks for text in parts.rte.describe(chunk)]
    return [
        pair._replace(sentences_before=sentences[before], sentences_after=sentences[after])
        for pair, (before, after) in zip(images.pairs, images.rows.values(), strict=True)
    ]


def _test(plan: Plan, system: str, seed: int) -> Captions:
    name = plan.name(system, seed)
    options = plan.options if system == "cortex" else RunOptions(plan.options.device, no_cache=plan.options.no_cache)
    trained = load_system(plan.folder(system, seed).absolute(), options)
    run = CaptionRun(name, trained, plan.dataset.in_split("test"), Runner(options.open_store()))
    for _ in tqdm(run.steps(), f"Testing {name}", len(run.pairs), unit="pair"):
        pass
    for line in run.report(name):
        print(line, file=sys.stderr)
    if trained.info.itda:
        check = SentenceCheck(run.runner, trained, plan.dataset, run.pairs)
        write_json(plan.folder(system, seed) / SENTENCE_MATCH, check.record())
    captions = run.captions.captions
    records = [{"image_id": pair_id, "caption": caption} for pair_id, caption in captions.items()]
    write_json(predictions_file(plan.out, name), records, indent=1)
    return captions
