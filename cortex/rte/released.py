"""RTE from the authors' released files: bef.json and aft.json, their BERT vectors in HDF5, or both."""

from __future__ import annotations

import glob
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cortex.data.ids import TWIN, canonical
from cortex.data.inputs import InputImage
from cortex.data.readers.records import read_records
from cortex.errors import CortexError, require
from cortex.plurals import some
from cortex.rte.source import Description, SentenceSource
from cortex.storage.digests import files_state

VECTOR_ENDINGS = {"clevr-change": "_chg"}  # by the dataset's folder; another dataset's files end with its name


class ReleasedText(SentenceSource):
    label = "the authors' text files"
    reads_pixels = False
    cheap = True

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        texts = _files_by_side(folder, before="bef.json", after="aft.json")
        ending = _ending_of_vectors(folder, texts)
        vectors = _files_by_side(folder, before=f"BefCap{ending}.h5", after=f"AftCap{ending}.h5")
        if len(texts) < 2 and len(vectors) < 2:
            raise CortexError(f"{folder}: has neither bef.json and aft.json nor BefCap*.h5 and AftCap*.h5.")
        self.sentences = {side: _read_sentences(path) for side, path in texts.items()}
        self.vector_files = vectors if len(vectors) == 2 else {}
        self.spans = {side: _read_spans(path) for side, path in self.vector_files.items()}
        files = [*texts.values(), *self.vector_files.values()]
        self.id = f"released-{files_state(file.resolve() for file in files)}"

    def describe(self, images: Sequence[InputImage]) -> list[Description]:
        return [self._describe(image) for image in images]

    def _describe(self, image: InputImage) -> Description:
        if image.place is None:
            raise CortexError(f"{self.folder}: describes dataset pairs only. For other images, use a VLM as --rte.")
        key, side = canonical(image.place[0]), image.place[1]
        if key.endswith(TWIN) and side == "after":
            raise CortexError(
                f"{self.folder}: does not describe the unchanged image of pair {image.place[0]}. Taking that image "
                "from another source would give the label away through its style. Use one VLM as --rte for every "
                "image, or --authors-protocol to reuse the before sentences, a marked leak."
            )
        key = _pair_key(key.removesuffix(TWIN))
        vectors = _read_vectors(self.vector_files[side], key, self.spans[side]) if self.vector_files else None
        sentences = self.sentences.get(side, {}).get(key)
        if vectors is not None and (sentences is None or len(sentences) != len(vectors)):
            sentences = [f"(sentence {n + 1}: the file holds only its vector)" for n in range(len(vectors))]
        if sentences is None:
            known = some(list(self.sentences[side]))
            raise CortexError(f"{self.folder}: has no {side} sentences for pair {image.place[0]}. It has: {known}.")
        return Description(sentences, vectors=vectors)


def _ending_of_vectors(folder: Path, texts: dict[str, Path]) -> str:
    """The authors keep several datasets' text in RTE_datasets/, and the vectors of only one beside that folder."""
    own = next((path.parent for path in texts.values()), folder)
    if own.parent.name != "RTE_datasets" or any(own.glob("BefCap*.h5")):
        return "*"
    return VECTOR_ENDINGS.get(own.name.lower(), f"_{glob.escape(own.name)}")


def _files_by_side(folder: Path, **patterns: str) -> dict[str, Path]:
    found = {side: _one_file(folder, pattern) for side, pattern in patterns.items()}
    return {side: path for side, path in found.items() if path}


def _one_file(folder: Path, pattern: str) -> Path | None:
    """The authors keep the vectors in data/, and the text in data/RTE_datasets/NAME/. Either folder may be named."""
    above = [parent for parent in folder.parents[:2] if "RTE_datasets" in folder.relative_to(parent).parts[:1]]
    places = [(folder, pattern), (folder, f"RTE_datasets/**/{pattern}"), (folder, f"*/{pattern}")]
    places += [(parent, pattern) for parent in above]
    matches = (sorted(root.glob(where)) for root, where in places)
    found = next(filter(None, matches), [])
    if len(found) > 1:
        names = ", ".join(path.relative_to(path.parents[1]).as_posix() for path in found)
        raise CortexError(f"{folder}: has several files like {pattern} ({names}). Name a folder that has one.")
    return found[0] if found else None


def _pair_key(name: str) -> str:
    """The number in a name such as bef_12 or t012. The files and the dataset may each have their own prefix."""
    numbered = re.fullmatch(r"(?:0*[a-z_]+)?(\d+)", canonical(name))
    return canonical(numbered[1] if numbered else name)


def _keys(path: Path, names: Sequence[object]) -> list[str]:
    """Each entry's pair, by its name. Where no name holds a number, entry n is pair n, as in the authors' loader."""
    keys = [_pair_key(canonical(name).removesuffix("_2")) for name in names]  # Spot-the-Diff's after images
    if not any(re.search(r"\d", key) for key in keys):
        return [str(n) for n in range(len(keys))]
    if twice := [key for key, count in Counter(keys).items() if count > 1]:
        raise CortexError(f"{path}: has several entries for pair {twice[0]}.")
    return keys


def _read_sentences(path: Path) -> dict[str, list[str]]:
    rows = read_records(path).rows
    return dict(zip(_keys(path, [row["id"] for row in rows]), (row["caption"] for row in rows), strict=True))


def _read_spans(path: Path) -> dict[str, tuple[int, int]]:
    h5py = require("h5py", "paper", "Reading the authors' sentence features")
    try:
        with h5py.File(path, "r") as file:
            spans = file["start_end_idx"][:].tolist()
            names = file["image_names"].asstr()[:] if "image_names" in file else [""] * len(spans)
    except (OSError, LookupError, ValueError, TypeError) as error:
        raise CortexError(f"{path}: is not a file of the authors' sentence features ({error}).") from error
    return dict(zip(_keys(path, names), spans, strict=False))


def _read_vectors(path: Path, key: str, spans: dict[str, tuple[int, int]]) -> np.ndarray:
    if key not in spans:
        raise CortexError(f"{path}: has no sentence features for pair {key}.")
    with require("h5py", "paper", "Reading the authors' sentence features").File(path, "r") as file:
        return np.asarray(file["embeddings"][slice(*spans[key])], np.float32)
