"""Models that are named by a Hugging Face Hub id, a folder or a file: their identity, and plain messages for faults."""

from __future__ import annotations

import os
import re
import sys
import uuid
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from cortex.encoders.batches import is_out_of_memory
from cortex.errors import CortexError, require
from cortex.storage.digests import file_digest, files_state, fingerprint
from cortex.storage.memory import keep_loaded

HUB_ID = r"\w[\w.-]*/\w[\w.-]*"
MODEL_SUFFIXES = (".safetensors", ".bin", ".json", ".txt", ".model", ".jinja", ".h5")  # weights, configs, tokenizers
_OTHER_FOLDER = re.compile(r"^\.|^checkpoint-|(features|images)$")  # the last two lie beside the authors' text
Model = TypeVar("Model")


def import_transformers(purpose: str) -> ModuleType:
    """CORTEX needs no torchvision. One that was built for another torch would break transformers, so it is hidden."""
    if sys.version_info < (3, 11):
        raise CortexError(f"{purpose} needs transformers, which needs Python 3.11 or later.")
    try:
        import torchvision  # noqa: F401
    except ModuleNotFoundError:
        pass
    except Exception:  # any kind, from within its compiled parts
        sys.modules["torchvision"] = None  # type: ignore[assignment]
    return require("transformers", "paper", purpose)


def model_file(model: str, name: str, commit: str | None = None) -> Path:
    """Its path in a model's folder, or where it was downloaded to."""
    from huggingface_hub import hf_hub_download

    return Path(model, name) if os.path.isdir(model) else Path(hf_hub_download(model, name, revision=commit))


def model_revision(model: str, commit: str | None = None) -> str:
    """Names the weights on any machine: a folder's digest, or a Hub model's commit. Only a config is downloaded."""
    return model_digest(model) if os.path.exists(model) else model_file(model, "config.json", commit).parent.name


def model_digest(model: str | Path) -> str:
    """Of a model's weights, config and tokenizer. Call it after loading, when a Hub model has been downloaded."""
    if os.path.exists(model):
        return fingerprint([(file.relative_to(model).as_posix(), file_digest(file)) for file in _files_of(model)])
    from huggingface_hub import try_to_load_from_cache

    for name in ("config.json", "model.safetensors"):
        downloaded = try_to_load_from_cache(str(model), name)
        if isinstance(downloaded, str):
            commit = Path(downloaded).parent.name
            return fingerprint(str(model), commit)
    return uuid.uuid4().hex  # nothing is known of it, so no stored result may be used


def model_state(model: str | Path) -> str:
    """Changes when a local model's files do, and reads none of them. It is constant for a Hub id."""
    return files_state(_files_of(model))


def _files_of(model: str | Path) -> list[Path]:
    """The file itself, or what a loader may read in a folder. Trainers' intermediate checkpoints are left out."""
    if not os.path.isdir(model):
        return [Path(model)] if os.path.isfile(model) else []
    files: list[Path] = []
    for folder, inner, names in os.walk(model):
        inner[:] = [name for name in inner if not _OTHER_FOLDER.search(name)]
        files += [Path(folder, name) for name in names if name.endswith(MODEL_SUFFIXES) and not name.startswith(".")]
    return sorted(file for file in files if file.is_file())


def shared_model(load: Callable[..., Model], model: str | Path, *settings: Hashable) -> Model:
    """`load(model, *settings)`, once for all the systems that name it, and again when its files change."""
    return keep_loaded((load, model, settings), model_state(model), lambda: load(model, *settings))


@contextmanager
def hub_errors(model: str, action: str = "loaded") -> Iterator[None]:
    try:
        yield
    except CortexError:
        raise
    except Exception as error:  # the Hub's client and transformers share no base class
        if is_out_of_memory(error):
            raise CortexError(f"{model}: does not fit into the device's memory. Choose a smaller model.") from error
        reason = " ".join(str(error).split())[:300]
        raise CortexError(f"{model}: could not be {action}. {type(error).__name__}: {reason}") from error
