"""Export the tags and notes that were made in the app on a dataset's pairs."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from cortex.cli import options
from cortex.files import write_bytes
from cortex.wording import counted

EXAMPLE = "cortex notes examples --out notes.csv"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("dataset", metavar="DATASET", help=options.DATASET_HELP)
    parser.add_argument("--out", required=True, metavar="FILE.csv")
    parser.add_argument("--all", action="store_true", help="also those that are on no pair of this dataset")


def run(arguments: Namespace) -> None:
    from cortex.analysis.notes import Notes, notes_csv
    from cortex.data.layouts import open_dataset

    dataset, notes = open_dataset(arguments.dataset), Notes()
    notes.adopt(dataset)
    rows = [(dataset.name, pair_id, note) for pair_id, note in notes.on(dataset).items()]
    others = [(filed.dataset, filed.key.pair, filed.note) for filed in notes.elsewhere([dataset])]
    if arguments.all:
        rows += others
    elif others:
        names = ", ".join(f"{name} {pair}" for name, pair, _ in others[:5]) + ", ..." * (len(others) > 5)
        options.warn(
            [f"{counted(len(others), 'note is', 'notes are')} kept for other pairs ({names}); --all adds them."]
        )
    write_bytes(arguments.out, notes_csv(rows).encode())
    options.warn([f"Wrote {counted(len(rows), 'note')} to {arguments.out}."])
