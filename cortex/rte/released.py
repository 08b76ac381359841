"""RTE from the authors' released files: bef.json and aft.json, their BERT vectors in HDF5, or both."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cortex.data.ids import TWIN, canonical
from cortex.data.records import REFERENCE_COLUMNS, read_records
from cortex.data.store import fingerprint
from cortex.data.views import View
from cortex.errors import CortexError, require
from cortex.rte.source import Description, SentenceSource

SIDES = {"before": "bef", "after": "aft"}


class ReleasedText(SentenceSource):
    label = "the authors' text files"
    reads_pixels = False

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        texts = {side: path for side, stem in SIDES.items() if (path := folder / f"{stem}.json").is_file()}
        vectors = {side: path for side, stem in SIDES.items() for path in sorted(folder.glob(f"{stem.title()}Cap*.h5"))}
        if len(texts) < 2 and len(vectors) < 2:
            raise CortexError(f"{folder}: has neither bef.json and aft.json nor BefCap*.h5 and AftCap*.h5.")
        self.sentences = {side: _read_sentences(path) for side, path in texts.items()}
        self.vector_files = vectors if len(vectors) == 2 else {}
        files = [*texts.values(), *self.vector_files.values()]
        self.id = f"released-{fingerprint([(str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in files])}"

    def describe(self, views: Sequence[View]) -> list[Description]:
        return [self._describe(view) for view in views]

    def _describe(self, view: View) -> Description:
        if view.place is None:
            raise CortexError(f"{self.folder}: describes dataset pairs only. For other images, use a VLM as --rte.")
        key, side = canonical(view.place[0]), view.place[1]
        if key.endswith(TWIN) and side == "after":
            raise CortexError(
                f"{self.folder}: does not describe the unchanged view of pair {view.place[0]}. Taking that view "
                "from another source would give the label away through its style. Use one VLM as --rte for every "
                "view, or --authors-protocol to reuse the before sentences, a marked leak."
            )
        key = key.removesuffix(TWIN)
        vectors = _read_vectors(self.vector_files[side], key) if self.vector_files else None
        sentences = self.sentences.get(side, {}).get(key)
        if vectors is not None and (sentences is None or len(sentences) != len(vectors)):
            sentences = [f"(sentence {n + 1}: the file holds only its vector)" for n in range(len(vectors))]
        if sentences is None:
            raise CortexError(f"{self.folder}: has no {side} sentences for pair {view.place[0]}.")
        return Description(sentences, vectors=vectors)


def _read_sentences(path: Path) -> dict[str, list[str]]:
    """By the number in each id. Where ids hold none, entry n is pair n, as in the authors' loader."""
    records = read_records(path, REFERENCE_COLUMNS)
    keys = [canonical(record["id"]) for record in records]
    if not all(key.isdigit() for key in keys):
        keys = [str(n) for n in range(len(records))]
    return {key: record["caption"] for key, record in zip(keys, records, strict=True)}


def _read_vectors(path: Path, key: str) -> np.ndarray:
    h5py = require("h5py", "paper", "Reading the authors' sentence features")
    try:
        with h5py.File(path, "r") as file:
            start, end = file["start_end_idx"][int(key)]
            return np.asarray(file["embeddings"][start:end], np.float32)
    except (OSError, LookupError, ValueError) as error:
        raise CortexError(f"{path}: has no sentence features for pair {key} ({error}).") from error
