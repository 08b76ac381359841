"""Write the RTE sentences of single images."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from typing import Any

from cortex.cli.model_options import add_model_options, run_options
from cortex.cli.options import warn

EXAMPLE = "cortex describe scene.png --json"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("images", nargs="+", metavar="IMAGE")
    parser.add_argument("--json", action="store_true", help="print sentences and objects as JSON")
    add_model_options(parser, "machine", "sentences")


def run(arguments: Namespace) -> str:
    from cortex.data.inputs import InputImage

    first = InputImage(arguments.images[0]).checked()  # a typing mistake should not wait for torch
    from tqdm import tqdm

    from cortex.systems.checkpoints.assembly import build_source
    from cortex.systems.runner import Runner

    source = build_source({"kind": "describer"}, run_options(arguments))
    runner = Runner()
    records: list[dict[str, Any]] = []
    for path in tqdm(arguments.images, "Describing", unit="image", disable=source.cheap):
        image = InputImage(path) if records else first
        records.append({"image": path, **runner.describe(source, image)})
        warn(f"Warning: {path}: {warning}" for warning in records[-1]["warnings"])
    if arguments.json:
        return json.dumps(records)
    return "\n\n".join("\n  ".join([record["image"], *record["sentences"]]) for record in records)
