"""added.json: the datasets, systems and prediction files that were added on the page."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from cortex.data.text import read_json
from cortex.errors import CortexError
from cortex.files import check_version, write_json

FORMAT_VERSION = 2  # version 1 had no prediction files, and is otherwise the same


class Addition(NamedTuple):
    kind: str  # "dataset", "system" or "file"
    name: str
    details: dict[str, Any]  # what opens it again; two entries with the same details are the same thing


class DamagedListError(CortexError):
    """Unlike the list of a newer release, a damaged one may be set aside."""


class Remembered:
    """Each change reads the file again under a lock, because another running app may be changing it too."""

    def __init__(self, path: Path) -> None:
        self.path, self.set_aside = path, path.with_suffix(".damaged.json")
        self._lock = FileLock(path.with_suffix(".lock"))

    def entries(self) -> list[Addition]:
        if not self.path.is_file():
            return []
        try:
            content = read_json(self.path)
            version = content["version"]
            if version in (1, FORMAT_VERSION):
                return [Addition(str(item.pop("kind")), str(item.pop("name")), item) for item in content["added"]]
        except (CortexError, LookupError, TypeError, AttributeError) as error:
            advice = f"Add your datasets and systems again; the old list is then kept as {self.set_aside.name}."
            raise DamagedListError(f"{self.path}: is damaged. {advice}") from error
        check_version(self.path, version, FORMAT_VERSION)
        raise DamagedListError(f"{self.path}: is damaged.")

    def add(self, entry: Addition) -> None:
        with self._lock:
            self._write([*self._others(entry), entry])

    def remove(self, entry: Addition) -> None:
        with self._lock:
            self._write(self._others(entry))

    def _others(self, entry: Addition) -> list[Addition]:
        try:
            return [other for other in self.entries() if other.details != entry.details]
        except DamagedListError:
            self.path.replace(self.set_aside)
            return []

    def _write(self, entries: list[Addition]) -> None:
        added = [{"kind": kind, "name": name, **details} for kind, name, details in entries]
        write_json(self.path, {"version": FORMAT_VERSION, "added": added}, indent=1)
