"""Convert a checkpoint of the authors' code (CORTEX, DIRL, SCORER or SMART) to our format."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cortex.errors import CortexError
from cortex.files import cache_dir, check_output_folder

EXAMPLE = "cortex import run_checkpoint_60000.pt --vocab transformer_vocab.json --out systems/mine"


def configure(parser: ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("checkpoint", nargs="?", type=Path, metavar="CHECKPOINT")
    source.add_argument("--published", action="store_true", help="download the authors' CORTEX checkpoint (218 MB)")
    parser.add_argument("--vocab", type=Path, metavar="FILE", help="default: transformer_vocab.json beside it")
    parser.add_argument("--out", type=Path, metavar="DIR", help="default with --published: cortex-published")
    parser.add_argument("--backbone", metavar="ID", help="other ResNet weights than the authors', by Hub id or file")


def run(arguments: Namespace) -> str:
    from cortex.encoders.weights import CONFIG, WEIGHTS
    from cortex.systems.checkpoints import published
    from cortex.systems.checkpoints.folder import convert

    if not (arguments.out or arguments.published):
        raise CortexError(f"{arguments.checkpoint}: say where it should go, with --out DIR.")
    out, checkpoint, vocab = arguments.out or Path("cortex-published"), arguments.checkpoint, arguments.vocab
    check_output_folder(out, (CONFIG, WEIGHTS), (checkpoint, vocab), is_own=_is_imported(out / CONFIG))
    if arguments.published:
        checkpoint, vocab = published.fetch(cache_dir() / "downloads")
    imported = convert(checkpoint, vocab, out, arguments.backbone)
    unused = f", less {imported.unused:,} that it never uses" if imported.unused else ""
    return (
        f"Imported {imported.name.upper()} ({imported.parameters:,} parameters{unused}) to {out}.\n"
        f"Try it: cortex app --system {out}"
    )


def _is_imported(config: Path) -> bool:
    """A system that was trained here has a recipe."""
    from cortex.data.text import read_json

    try:
        stored = read_json(config)
        return stored["format"] == "cortex-system" and stored["about"]["size"] == "paper" and "recipe" not in stored
    except (CortexError, KeyError, TypeError):
        return False
