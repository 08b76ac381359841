"""Caption a dataset, and write COCO results."""

from __future__ import annotations

import json
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cortex.cli import options
from cortex.cli.model_options import add_model_options, run_options
from cortex.files import Output
from cortex.plurals import counted, some
from cortex.systems.names import DEFAULT_SYSTEMS

if TYPE_CHECKING:
    from cortex.data.dataset import Pair
    from cortex.explanation import Explanation, SystemInfo

EXAMPLE = "cortex predict examples --system cortex --out cortex.json"
MAP_DECIMALS = 4
TEXT: dict[str, Any] = {"encoding": "utf-8", "errors": "backslashreplace"}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("dataset", metavar="DATASET", help=options.DATASET_HELP)
    parser.add_argument("--system", default=DEFAULT_SYSTEMS[0], metavar="NAME|PATH", help=options.SYSTEM_HELP)
    parser.add_argument("--out", required=True, type=Path, metavar="FILE")
    parser.add_argument("--split", default="all", metavar="NAME|all", help="default: all")
    parser.add_argument("--maps", action="store_true", help="also write each pair's maps and sentences")
    add_model_options(parser)


def run(arguments: Namespace) -> None:
    from cortex.data.layouts.folders import open_dataset
    from cortex.systems.loading import load_systems
    from cortex.systems.processes import processes
    from cortex.systems.split_run import SplitRun

    team = processes()
    dataset = open_dataset(arguments.dataset)
    out = Output(arguments.out, "predict", inputs=[dataset.file, arguments.system])
    pairs = options.chosen_pairs(dataset, arguments.split)
    ((name, system),) = load_systems([arguments.system], run_options(arguments), allow_code=True).items()
    runner = options.new_runner(arguments)
    pairs = options.prepared_pairs(name, system, dataset, pairs, runner)
    ask = runner.explain if arguments.maps else runner.caption
    split_run: SplitRun[Any] = SplitRun(system, team.share(pairs), runner, ask)

    # The maps of a large split do not fit into memory. They wait in a file without a name, which a kill cannot leave.
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile("w+", dir=arguments.out.parent, **TEXT) as records:
        results = team.progress(split_run.results(), name, len(split_run.pairs))
        records.writelines(_records(results, name, system.info))
        records.seek(0)
        split_run.failures = team.merged(split_run.failures)
        if not team.is_main:
            team.send_to_main(records)
            return
        _write_list(out, chain(records, team.from_others()))
    written = counted(len(pairs) - len(split_run.failures), "caption")
    options.warn([*split_run.report(name), f"Wrote {written} to {arguments.out}."])


def _records(results: Iterable[tuple[Pair, str | Explanation | None]], name: str, info: SystemInfo) -> Iterator[str]:
    """A line of JSON for each pair."""
    from cortex.data.predictions.files import LEAK

    warnings = {}  # of a user's function, such as a map that was left out
    for pair, result in results:
        if result is None:
            continue
        record = {"image_id": pair.id}
        record |= {"caption": result} if isinstance(result, str) else result.to_dict(MAP_DECIMALS)
        if info.user_code and not isinstance(result, str) and result.warnings:
            warnings[pair.id] = result.warnings[0]
        if info.leak:
            record["leak"] = LEAK
        yield json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n"
    if warnings:
        which = f"{counted(len(warnings), 'pair has', 'pairs have')} a warning ({some(list(warnings))})"
        options.warn([f"{name}: {which}. {next(iter(warnings.values()))}"])


def _write_list(out: Output, lines: Iterable[str]) -> None:
    with out.writing() as scratch, scratch.open("w", **TEXT) as file:
        file.write("[")
        for number, line in enumerate(lines):
            file.write((",\n" if number else "") + line.removesuffix("\n"))
        file.write("]\n")
