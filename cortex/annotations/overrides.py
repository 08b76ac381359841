"""The verdicts that a person gave in place of a judge's, in SQLite."""

from __future__ import annotations

import sqlite3
from pathlib import Path
from typing import NamedTuple

from cortex.annotations.notes import LOCAL_OWNER
from cortex.data.dataset import Dataset, Pair
from cortex.data.identity import PairKey
from cortex.errors import CortexError
from cortex.evaluation.judges.judging import VERDICTS, Override, Overrides, caption_key
from cortex.files import data_dir
from cortex.storage.database import Schema

MAX_REASON = 1000  # characters
MAX_OVERRIDES = 100_000  # of one owner
SCHEMA = Schema(
    "your verdicts",
    version=1,
    upgrades={
        0: (
            "CREATE TABLE overrides (owner TEXT, dataset TEXT, pair TEXT, images TEXT, captions TEXT, "
            "caption TEXT, verdict TEXT, reason TEXT)",
            "CREATE INDEX by_pair ON overrides (owner, pair)",
        )
    },
)


class OverrideEdit(NamedTuple):
    """What was in force on a caption. To undo the edit, save `before`, having seen `after`."""

    before: Override | None
    after: Override | None


class OverrideStore:
    """What one owner has in a file that many may share. Like a note, an override follows its pair's content."""

    def __init__(self, owner: str = LOCAL_OWNER, path: Path | None = None) -> None:
        self.owner = owner
        self.path = path or data_dir() / "overrides.sqlite"

    def on(self, dataset: Dataset, only: Pair | None = None) -> Overrides:
        if not self.path.exists():
            return Overrides()
        with SCHEMA.transaction(self.path) as database:
            rows = self._rows(database, dataset, only)
        by_pair: dict[str, dict[str, Override]] = {}
        for _, pair_id, caption, override in rows:
            by_pair.setdefault(pair_id, {})[caption] = override
        return Overrides(by_pair)

    def save(
        self, dataset: Dataset, pair: Pair, caption: str, verdict: str, reason: str = "", seen: Override | None = None
    ) -> OverrideEdit:
        """`seen` is the override that the writer started from. An empty verdict takes that back.

        The judge's own verdict may be saved too: it confirms the judge, and counts in the agreement.
        """
        if verdict and verdict not in VERDICTS:
            raise CortexError(f'"{verdict[:40]}" is not a verdict. Choose from: {", ".join(VERDICTS)}.')
        if len(reason) > MAX_REASON:
            raise CortexError(f"The reason for a verdict may have {MAX_REASON:,} characters.")
        key, caption = PairKey.of(dataset, pair), caption_key(caption)
        with SCHEMA.transaction(self.path, write=True) as database:
            old = {row: override for row, _, text, override in self._rows(database, dataset, pair) if text == caption}
            before = old[max(old)] if old else None
            after = _edited(before, seen, Override(verdict, reason.strip()) if verdict else None)
            database.executemany("DELETE FROM overrides WHERE rowid = ?", [(row,) for row in old])
            if after:
                values = (self.owner, dataset.name, *key, caption, *after)
                database.execute("INSERT INTO overrides VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)
            (count,) = database.execute("SELECT count(*) FROM overrides WHERE owner = ?", (self.owner,)).fetchone()
            if count > MAX_OVERRIDES:
                raise CortexError(f"That would pass the limit of {MAX_OVERRIDES:,} verdicts of your own.")
        return OverrideEdit(before, after)

    def give_to(self, other: str) -> None:
        """All of this owner's become the other's. Where both judged a caption, the later verdict is in force."""
        if self.path.exists():
            with SCHEMA.transaction(self.path, write=True) as database:
                database.execute("UPDATE overrides SET owner = ? WHERE owner = ?", (other, self.owner))

    def _rows(
        self, database: sqlite3.Connection, dataset: Dataset, only: Pair | None
    ) -> list[tuple[int, str, str, Override]]:
        """The row's number, the pair's id, the caption and the override, the oldest first."""
        query = "SELECT rowid, pair, images, captions, caption, verdict, reason FROM overrides WHERE owner = ?"
        if only is None:
            found = database.execute(f"{query} ORDER BY rowid", (self.owner,))
        else:
            found = database.execute(f"{query} AND pair = ? ORDER BY rowid", (self.owner, only.id))
        return [
            (row, pair_id, caption, Override(verdict, reason))
            for row, pair_id, images, captions, caption, verdict, reason in found
            if PairKey(pair_id, images, captions).is_in(dataset)
        ]


def _edited(stored: Override | None, seen: Override | None, new: Override | None) -> Override | None:
    """Where another edit came in between, the new verdict is in force, and its reason also tells of the other."""
    if stored is None or stored == seen:
        return new
    if new is None or (new.verdict == stored.verdict and stored.reason.startswith(new.reason)):
        return stored
    earlier = f"Earlier verdict: {stored.verdict.replace('_', ' ')}. {stored.reason}"
    reason = f"{new.reason} ({earlier.strip()})".strip()
    if len(reason) > MAX_REASON:
        raise CortexError("This caption got another verdict meanwhile, and both reasons do not fit. Reload to see it.")
    return Override(new.verdict, reason)
