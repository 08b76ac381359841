"""Saving, exporting and importing a visitor's notes."""

from __future__ import annotations

from cortex.annotations import note_files
from cortex.annotations.notes import Note
from cortex.errors import CortexError
from cortex.plurals import counted
from webapp.framework.request import PageRequest, command
from webapp.hosting.uploads import uploaded


@command
def save_note(
    request: PageRequest, source: str, pair: str, tags: str, note: str, base_tags: str, base_note: str
) -> None:
    """The form names its own pair, and the note that it started from: another tab may have saved since."""
    dataset = request.catalog.datasets.get(source)
    if dataset is None:
        raise CortexError(f"The note was not saved, because {source} is no longer open.")
    found = dataset.find(pair)
    new, base = Note.typed(tags, note), Note.typed(base_tags, base_note)
    saved = request.notes.save(dataset, found, new, base)
    request.reply.message = f"Saved the note on {found.id}."
    if new.text not in (base.text, saved.text):
        request.reply.message += " It was also changed elsewhere, so both texts are kept."


@command
def export_notes(request: PageRequest) -> None:
    datasets = list(request.catalog.datasets.values())
    rows = note_files.rows_on(request.notes, datasets) + note_files.rows_elsewhere(request.notes, datasets)
    request.offer("cortex-notes.csv", note_files.notes_csv(rows).encode("utf-8-sig"))  # Excel needs the byte-order mark


@command
def import_notes(request: PageRequest, paths: list[str]) -> None:
    datasets = [request.dataset, *request.catalog.datasets.values()]
    reports = [note_files.import_notes(request.notes, uploaded(path), datasets).report for path in paths]
    request.reply.message = " ".join(reports)


@command
def tie_notes(request: PageRequest, name: str) -> None:
    """For notes of release 0.1, which knew their dataset by `name` alone."""
    count = request.notes.tie(name, request.dataset)
    request.reply.message = f"Tied {counted(count, 'note')} to the images of {request.dataset.name}."
