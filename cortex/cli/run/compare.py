"""Caption the change between two images."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace

from cortex.cli.model_options import run_options
from cortex.cli.options import add_systems, chosen_systems, warn

EXAMPLE = "cortex compare before.png after.png --json"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("before")
    parser.add_argument("after")
    parser.add_argument("--json", action="store_true", help="print captions, sentences and maps as JSON")
    add_systems(parser)


def run(arguments: Namespace) -> str:
    from cortex.api import compare_loaded
    from cortex.data.inputs import InputPair

    pair = InputPair.checked(arguments.before, arguments.after)
    comparison = compare_loaded(pair, chosen_systems(arguments), run_options(arguments))
    warn(f"Warning: {warning}" for warning in comparison.warnings)
    if arguments.json:
        return json.dumps(comparison.to_dict())
    return "\n".join(f"{name}: {caption}" for name, caption in comparison.captions.items())
