"""Render CLEVR-like pairs with scene graphs and captions. Run it again to resume."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cortex.cli.options import count, positive
from cortex.errors import CortexError

EXAMPLE = "cortex generate my-scenes --scenes 500 --seed 7"
WIDTHS = range(48, 1921)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("out", type=Path, metavar="DIR")
    parser.add_argument("--scenes", type=positive, default=100, help="each gives a changed and an unchanged pair")
    parser.add_argument("--seed", type=count, default=0, help="the bundled models were trained on seed 1")
    parser.add_argument("--val", type=count, help="scenes for validation (default: a tenth)")
    parser.add_argument("--test", type=count, help="scenes for testing (default: a tenth)")
    parser.add_argument("--width", type=positive, default=480, help="in pixels (default: %(default)s)")
    parser.add_argument("--samples", type=positive, default=8, help="rays for a pixel (default: %(default)s)")
    parser.add_argument("--workers", type=positive, default=1, help="processes")


def run(arguments: Namespace) -> str:
    from cortex.clevr.scenes.generate import Recipe, generate

    if arguments.width not in WIDTHS:
        raise CortexError(f"--width: must be between {WIDTHS[0]} and {WIDTHS[-1]} pixels.")
    scenes = arguments.scenes
    test = min(scenes // 10, max(0, scenes - (arguments.val or 0))) if arguments.test is None else arguments.test
    val = min(scenes // 10, max(0, scenes - test)) if arguments.val is None else arguments.val
    generate(
        arguments.out, scenes, Recipe(arguments.seed, arguments.width, arguments.samples), val, test, arguments.workers
    )
    return f"Wrote {2 * scenes:,} pairs to {arguments.out}."
