"""A user's own Python function as a system: two PIL images in, a caption or a dict out."""

from __future__ import annotations

import importlib.util
import os
import re
import sys
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from PIL import Image

from cortex.data.inputs import InputPair
from cortex.errors import CortexError
from cortex.explanation import Explanation, System, SystemInfo
from cortex.storage.digests import fingerprint
from cortex.storage.memory import keep_loaded
from cortex.systems.adapters.given import explanation_of
from cortex.systems.failures import failures_in_words

Function = Callable[[Image.Image, Image.Image], Any]
SPEC = re.compile(r"(?P<source>.+\.py|[^\W\d][\w.]*):(?P<name>[^\W\d][\w.]*)")


class FunctionSystem(System):
    info = SystemInfo("your function", any_scene=True, user_code=True)

    def __init__(self, function: Function) -> None:
        # It may depend on any file, so nothing that it says is kept beyond the life of this object.
        self.function, self.id = function, f"function-{uuid.uuid4().hex}"

    def explain(self, pairs: Sequence[InputPair]) -> list[Explanation]:
        return [self._explain(pair) for pair in pairs]

    def _explain(self, pair: InputPair) -> Explanation:
        before, after = (image.image.copy() for image in pair.images)  # the other systems read the same images
        return explanation_of(self.function(before, after), pair)


def source_of(spec: str) -> Path | None:
    """The file that `FILE.py:NAME` or `MODULE:NAME` is in. Finding a module imports its parent packages."""
    source = spec.rpartition(":")[0]
    if source.endswith(".py"):
        path = Path(os.path.expanduser(source))
        if not path.is_file():
            raise CortexError(f"{source}: no such file.")
        return path.resolve()
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    importlib.invalidate_caches()
    with failures_in_words(user_code=True, prefix=f"{spec}: could not be imported. "):
        found = importlib.util.find_spec(source)
    if found is None:
        raise CortexError(f"{spec}: there is no module {source}. Name a file as FILE.py:NAME.")
    return Path(found.origin) if found.origin and found.origin.endswith(".py") else None


def load_function(spec: str) -> FunctionSystem:
    source, _, name = spec.rpartition(":")
    path = source_of(spec)
    with failures_in_words(user_code=True, prefix=f"{spec}: could not be imported. "):
        function: object = _module(path, source) if path else importlib.import_module(source)
    for attribute in name.split("."):
        function = getattr(function, attribute, None)
    if not callable(function):
        raise CortexError(f"{spec}: {source} has no function called {name}.")
    return FunctionSystem(function)


def _module(path: Path, source: str) -> ModuleType:
    """One for all the functions of a file, until the file changes."""
    code = path.read_bytes()
    return keep_loaded(path, code, lambda: _run_as_module(code, path, source))


def _run_as_module(code: bytes, path: Path, source: str) -> ModuleType:
    """From its text: Python's own cache of compiled code misses an edit made within the second."""
    by_path = source.endswith(".py")
    if by_path and str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # for the modules beside it
    name = f"{path.stem}_{fingerprint(path)[:8]}" if by_path else source
    found = importlib.util.spec_from_file_location(name, path)
    assert found is not None
    module = sys.modules[name] = importlib.util.module_from_spec(found)
    exec(compile(code, path, "exec", dont_inherit=True), vars(module))
    return module
