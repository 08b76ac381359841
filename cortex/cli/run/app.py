"""Open the workbench in a browser."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from cortex.cli import options
from cortex.cli.model_options import run_options
from cortex.cli.options import DATASET_HELP, add_systems, positive
from cortex.garbage_collection import collector_paused

EXAMPLE = "cortex app --dataset data/clevr-change --predictions sc_results.json"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--dataset", action="append", default=[], metavar="PATH", help=f"{DATASET_HELP}; repeat for more"
    )
    add_systems(parser, predictions=True)
    options.add_groups(parser)
    server = parser.add_argument_group("serving")
    server.add_argument("--host", help="the address to listen on (default: GRADIO_SERVER_NAME, or 127.0.0.1)")
    server.add_argument("--port", type=positive, help="default: GRADIO_SERVER_PORT, or the first free one from 7860")
    server.add_argument("--share", action="store_true", help="also get a public link from Gradio")
    server.add_argument("--login", metavar="USER:PASSWORD", help="ask visitors for this login (or set CORTEX_LOGIN)")
    server.add_argument("--trusted", action="store_true", help="let logged-in visitors load paths and models")


def run(arguments: Namespace) -> None:
    # The one place where the library reaches for the app; `webapp` is loaded by name to keep it so.
    from importlib import import_module

    with collector_paused():
        server = import_module("webapp.server")
    groups = options.chosen_groups(arguments)
    files = list(dict.fromkeys([*arguments.predictions, *(file for files in groups.values() for file in files)]))
    contents = server.AppConfig(
        arguments.dataset, arguments.system, files, groups=groups, fields=options.field_rule(arguments)
    )
    serving = server.Serving(arguments.host, arguments.port, arguments.share, arguments.login, arguments.trusted)
    server.serve(contents, serving, run_options(arguments))
