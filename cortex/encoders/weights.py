"""A folder of config.json and model.safetensors: the one way that weights are stored."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from cortex.data.text import read_json
from cortex.encoders.hub import model_digest
from cortex.errors import CortexError
from cortex.files import check_version, write_bytes, write_json
from cortex.storage.digests import code_digest, fingerprint

FORMAT_VERSION = 1
CONFIG, WEIGHTS = "config.json", "model.safetensors"
SENTENCE_MATCH = "sentence_match.json"  # what `cortex fit` measured of a system's maps

Module = TypeVar("Module", bound=nn.Module)


def save_part(
    folder: Path, kind: str, module: nn.Module, config: Mapping[str, Any] | None = None, half: bool = False
) -> None:
    """`half` stores the large tensors in 16 bits. They load as 32 again."""
    tensors = {key: value.detach().cpu().contiguous() for key, value in module.state_dict().items()}
    tensors = {key: value.half() if half and value.dim() > 1 else value for key, value in tensors.items()}
    write_bytes(folder / WEIGHTS, save(tensors))
    write_json(folder / CONFIG, {"format": f"cortex-{kind}", "version": FORMAT_VERSION, **(config or {})}, indent=1)


def read_config(folder: Path, kind: str) -> dict[str, Any]:
    path = folder / CONFIG
    config = read_json(path)
    if not isinstance(config, dict) or config.get("format") != f"cortex-{kind}":
        raise CortexError(f'{path}: is not a CORTEX {kind} (expected "format": "cortex-{kind}").')
    check_version(path, config.get("version"), FORMAT_VERSION)
    return config


def load_weights(folder: Path, module: Module) -> Module:
    path = folder / WEIGHTS
    try:
        module.load_state_dict(load_file(path))
    except (OSError, SafetensorError) as error:
        raise CortexError(f"{path}: is missing, truncated or not a safetensors file ({error}).") from error
    except RuntimeError as error:
        raise CortexError(f"{path}: does not fit {CONFIG}: {str(error).splitlines()[1].strip()[:200]}") from error
    return module.eval()


def part_id(kind: str, folder: Path, module: str) -> str:
    """It covers the part's weights and config, and the code of the `module` that runs it."""
    return f"{kind}-{fingerprint(model_digest(folder), code_digest(module))}"
