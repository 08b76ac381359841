"""Note: a visitor's tags and text on a pair, with their export and import."""

from __future__ import annotations

from cortex.annotations import note_files
from cortex.annotations.notes import Note
from cortex.data.identity import PairKey
from cortex.errors import CortexError
from cortex.evaluation.compared import ComparedPair
from cortex.plurals import counted
from cortex.storage.digests import fingerprint
from webapp.frame.request import PageRequest
from webapp.hosting.uploads import uploaded
from webapp.tools.tool import Panel, Tool


def answers(request: PageRequest, compared: ComparedPair) -> Panel:
    if compared.truth is None:
        raise CortexError("Notes belong to a dataset's pairs. Pick one from the thumbnails.")
    dataset = request.dataset
    pair = dataset.by_id[compared.truth.pair.id]
    note = request.notes.on(dataset, pair).get(pair.id, Note())
    return Panel({"note": note, "key": fingerprint(PairKey.of(dataset, pair))})


def save_note(
    request: PageRequest, source: str, pair: str, tags: str, note: str, base_tags: str, base_note: str
) -> None:
    """The form names its own pair, and the note that it started from: another tab may have saved since."""
    dataset = request.catalog.datasets.get(source)
    if dataset is None:
        raise CortexError(f"The note was not saved, because {source} is no longer open.")
    found = dataset.find(pair)
    new, base = Note.typed(tags, note), Note.typed(base_tags, base_note)
    old = request.notes.on(dataset, found).get(found.id, Note())
    saved = request.notes.save(dataset, found, new, base)
    request.reply.message = f"Saved the note on {found.id}."
    if new.text not in (base.text, saved.text):
        request.reply.message += " It was also changed elsewhere, so both texts are kept."
    if old.text not in saved.text or not all(map(saved.has_tag, old.tags)):
        fields = {"tags": ",".join(old.tags), "note": old.text, "base_tags": ",".join(saved.tags)}
        request.offer_undo("Changed the note.", save_note, source=source, pair=pair, **fields, base_note=saved.text)


def export_notes(request: PageRequest) -> None:
    datasets = list(request.catalog.datasets.values())
    rows = note_files.rows_on(request.notes, datasets) + note_files.rows_elsewhere(request.notes, datasets)
    request.offer("cortex-notes.csv", note_files.notes_csv(rows).encode("utf-8-sig"))  # Excel needs the byte-order mark


def import_notes(request: PageRequest, paths: list[str]) -> None:
    datasets = [request.dataset, *request.catalog.datasets.values()]
    reports = [note_files.import_notes(request.notes, uploaded(path), datasets).report for path in paths]
    request.reply.message = " ".join(reports)


def tie_notes(request: PageRequest, name: str) -> None:
    """For notes of release 0.1, which knew their dataset by `name` alone."""
    count = request.notes.tie(name, request.dataset)
    request.reply.message = f"Tied {counted(count, 'note')} to the images of {request.dataset.name}."


TOOL = Tool(
    name="note",
    title="Note",
    in_sight=True,
    commands=[save_note, export_notes, import_notes, tie_notes],
    answers=answers,
)
