"""Write the RTE sentences of single images."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from typing import Any

from cortex.cli.model_options import add_model_options, run_options
from cortex.cli.options import warn
from cortex.errors import CortexError

EXAMPLE = "cortex describe scene.png --json"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("images", nargs="+", metavar="IMAGE")
    parser.add_argument("--json", action="store_true", help="print sentences and objects as JSON")
    add_model_options(parser, "machine", "sentences")


def run(arguments: Namespace) -> str:
    from cortex.data.inputs import InputImage

    for path in arguments.images:
        InputImage(path).checked()  # a typing mistake should not wait for torch
    from tqdm import tqdm

    from cortex.systems.checkpoints.assembly import build_source
    from cortex.systems.failures import failures_in_words

    options = run_options(arguments)
    source = build_source({"kind": "describer"}, options)
    store = None if source.cheap else options.open_store()
    records: list[dict[str, Any]] = []
    failed = 0
    with tqdm(desc="Describing", total=len(arguments.images), unit="image", disable=source.cheap) as bar:
        for start in range(0, len(arguments.images), source.batch):
            images = [InputImage(path, store=store) for path in arguments.images[start : start + source.batch]]
            with failures_in_words():
                failed += sum(bool(description.failure) for description in source.describe(images))
                records += [{"image": image.source, **source.record(image)} for image in images]
            bar.update(len(images))
    warn(f"Warning: {record['image']}: {warning}" for record in records for warning in record["warnings"])
    if failed == len(records):
        raise CortexError("No image got a sentence. Try another --rte or --prompt.")
    if arguments.json:
        return json.dumps(records)
    return "\n\n".join("\n  ".join([record["image"], *record["sentences"]]) for record in records)
