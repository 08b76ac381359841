"""Export the tags and notes on a dataset's pairs, or import some."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cortex.cli import options
from cortex.errors import CortexError
from cortex.files import Output
from cortex.plurals import counted, some

EXAMPLE = "cortex notes examples --out notes.csv"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("dataset", metavar="DATASET", help=options.DATASET_HELP)
    parser.add_argument("--out", metavar="FILE.csv", help="write the notes to this file")
    parser.add_argument("--all", action="store_true", help="also write those that are on no pair of this dataset")
    parser.add_argument(
        "--import", dest="source", type=Path, metavar="FILE.csv", help="merge this file into the notes; erases nothing"
    )


def run(arguments: Namespace) -> None:
    from cortex.annotations.note_files import import_notes, notes_csv, rows_elsewhere, rows_on
    from cortex.annotations.notes import Notes
    from cortex.data.layouts.folders import open_dataset

    if not (arguments.out or arguments.source):
        raise CortexError("Name a file: --out FILE.csv exports the notes, and --import FILE.csv imports some.")
    datasets, notes = [open_dataset(arguments.dataset)], Notes()
    out = Output(arguments.out, "notes", inputs=[arguments.source, datasets[0].file]) if arguments.out else None
    if arguments.source:
        options.warn([import_notes(notes, arguments.source, datasets).report])
    if out is None:
        return
    rows, others = rows_on(notes, datasets), rows_elsewhere(notes, datasets)
    if arguments.all:
        rows += others
    elif others:
        kept = counted(len(others), "note is", "notes are")
        names = some([f"{row.dataset} {row.pair}" for row in others], 5)
        options.warn([f"{kept} kept for other pairs ({names}); --all adds them."])
    out.write(notes_csv(rows).encode("utf-8-sig"))  # Excel knows UTF-8 by this mark
    options.warn([f"Wrote {counted(len(rows), 'note')} to {arguments.out}."])
