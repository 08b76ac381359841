"""Compute the results of a blind comparison. With no argument, list the comparisons that the app has stored."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from cortex.cli import options
from cortex.errors import CortexError
from cortex.files import Output

if TYPE_CHECKING:
    from cortex.annotations.ratings.files import Rating

EXAMPLE = "cortex ratings ratings.csv --format latex"
SHOWN_KEY = 8  # characters; the whole key would let a reader of the list rate


def configure(parser: ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "ratings", nargs="?", metavar="FILE.csv", help="with the columns pair, rater, first, second and choice"
    )
    source.add_argument("--comparison", metavar="KEY", help="a stored comparison, by its key in the list")
    parser.add_argument("--out", metavar="FILE.csv", help="also write the ratings to this file")
    parser.add_argument("--format", choices=("table", "json", "csv", "latex", "markdown"), default="table")
    parser.add_argument("--json", dest="format", action="store_const", const="json", help="same as --format json")


def run(arguments: Namespace) -> str:
    from cortex.annotations.ratings.files import ratings_csv, read_ratings
    from cortex.annotations.ratings.statistics import summarize
    from cortex.export.tables.rating_tables import rating_tables
    from cortex.export.tables.table import format_tables

    if arguments.ratings:
        ratings, warnings = read_ratings(arguments.ratings)
        options.warn(warnings)
    elif arguments.comparison:
        ratings = _stored_ratings(arguments.comparison)
    elif arguments.out:
        raise CortexError("--out: name the comparison to export with --comparison KEY. `cortex ratings` lists them.")
    else:
        return _listing(arguments.format)
    if arguments.out:
        Output(arguments.out, "ratings", inputs=[arguments.ratings]).write(ratings_csv(ratings))
    summary = summarize(ratings)
    if arguments.format == "json":
        return json.dumps(summary.to_dict())
    return format_tables(rating_tables(summary), arguments.format, intervals=True)


def _stored_ratings(key: str) -> list[Rating]:
    from cortex.annotations.overrides import OverrideStore
    from cortex.annotations.ratings.store import StudyStore
    from cortex.annotations.ratings.studies import with_overrides

    store = StudyStore()
    found = [study for study in store.of_everyone() if study.key.startswith(key.lower())]
    if len(found) != 1:
        raise CortexError(f'{store.path}: the key "{key}" fits {len(found)} comparisons. `cortex ratings` lists them.')
    if ratings := store.ratings(found[0]):
        return with_overrides(ratings, OverrideStore().on(found[0].stored_dataset))
    raise CortexError(f"Nobody has rated the comparison {key} yet.")


def _listing(style: str) -> str:
    from cortex.annotations.notes import LOCAL_OWNER
    from cortex.annotations.ratings.store import StudyStore
    from cortex.export.tables.table import Table, format_tables

    store = StudyStore()
    own = {study.key for study in store.of_owner(LOCAL_OWNER)}
    records = [
        {
            "key": study.key[:SHOWN_KEY],
            "created": study.created,
            "by": "owner" if study.key in own else "visitor",
            "dataset": study.dataset,
            "one": study.systems[0],
            "other": study.systems[1],
            "pairs": len(study.items),
            "ratings": len(store.ratings(study)),
        }
        for study in store.of_everyone()
    ]
    if style == "json":
        return json.dumps({"comparisons": records})
    if not records:
        return f"{store.path}: holds no comparison. Make one in the app, or name a file of ratings."
    lines: list[list[object]] = [[name.capitalize() for name in records[0]]]
    lines += [list(record.values()) for record in records]
    advice = "To export one: cortex ratings --comparison KEY --out ratings.csv"
    return format_tables([Table.of("Stored blind comparisons.", lines, [advice])], style)
