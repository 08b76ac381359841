"""Models that are named by a Hugging Face Hub id, a folder or a file: their identity, and plain messages for faults."""

from __future__ import annotations

import os
import re
import uuid
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from cortex.errors import CortexError, install_command
from cortex.storage.digests import file_digest, files_state, fingerprint
from cortex.storage.memory import keep_loaded

HUB_ID = r"\w[\w.-]*/\w[\w.-]*"
MODEL_SUFFIXES = (".safetensors", ".bin", ".json", ".txt", ".model", ".jinja", ".h5")  # weights, configs, tokenizers
_OTHER_FOLDER = re.compile(r"^\.|^checkpoint-|(features|images)$")  # the last two lie beside the authors' text
Model = TypeVar("Model")


def model_digest(model: str | Path) -> str:
    """Of a model's weights, config and tokenizer. Call it after loading, when a Hub model has been downloaded."""
    if os.path.exists(model):
        return fingerprint([(file.relative_to(model).as_posix(), file_digest(file)) for file in model_files(model)])
    from huggingface_hub import try_to_load_from_cache

    for name in ("config.json", "model.safetensors"):
        downloaded = try_to_load_from_cache(str(model), name)
        if isinstance(downloaded, str):
            commit = Path(downloaded).parent.name
            return fingerprint(str(model), commit)
    return uuid.uuid4().hex  # nothing is known of it, so no stored result may be used


def model_state(model: str | Path) -> str:
    """Changes when a local model's files do, and reads none of them. It is constant for a Hub id."""
    return files_state(model_files(model))


def model_files(model: str | Path) -> list[Path]:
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
        if type(error).__name__ == "OutOfMemoryError":
            raise CortexError(f"{model}: does not fit into the GPU's memory. Choose a smaller model.") from error
        if isinstance(
            error, ImportError
        ):  # Qwen-VL's and InternVL's processors need torchvision; SmolVLM2's, num2words
            lacking = " ".join(str(error).split())[:200]
            raise CortexError(f"{model}: needs another package ({lacking}). Try: {install_command('gpu')}") from error
        reason = " ".join(str(error).split())[:300]
        raise CortexError(f"{model}: could not be {action}. {type(error).__name__}: {reason}") from error
