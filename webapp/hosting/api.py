"""The public routes for gradio_client: /compare and /describe."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import gradio as gr
from anyio.from_thread import start_blocking_portal

from cortex.api import Comparison
from cortex.data.inputs import InputImage, InputPair
from cortex.errors import CortexError
from cortex.systems.names import DEFAULT_SYSTEMS
from cortex.systems.options import RunOptions
from webapp.hosting.access import Policy, is_direct
from webapp.hosting.uploads import uploaded
from webapp.workspace import Workspace

FILE_MARK = {"_type": "gradio.FileData"}


def add_routes(workspace: Workspace) -> None:
    """Call inside the Blocks."""

    def answer(work: Callable[[], Any], policy: Policy) -> Any:
        try:
            return work()
        except CortexError as error:
            raise gr.Error(workspace.without_paths(str(error), policy), print_exception=False) from error

    async def uploads_only(path: str) -> str:
        return str(answer(lambda: uploaded(path), workspace.gate.for_visitors))

    def compare(before: str, after: str, request: gr.Request, systems: list[str] | None = None) -> Any:
        """Captions, sentences and maps for two images, as `cortex compare --json` prints them."""
        policy = workspace.gate.policy_for("", is_direct(request.request))

        def run() -> dict[str, Any]:
            names = systems or DEFAULT_SYSTEMS
            offered = workspace.catalog_for(policy).systems
            if not isinstance(names, list | tuple) or any(str(name) not in offered for name in names):
                raise CortexError(f"systems: expected a list with names from {', '.join(offered)}.")
            pair = InputPair.checked(uploaded(before), uploaded(after))
            return Comparison.of(pair, {name: offered[name].awaited() for name in names}, workspace.runner).to_dict()

        return answer(run, policy)

    def describe(image: str, request: gr.Request) -> Any:
        """The bundled describer's sentences and objects for one image."""
        from cortex.systems.checkpoints.assembly import build_source

        def run() -> dict[str, Any]:
            source = build_source({"kind": "describer"}, RunOptions(workspace.catalog.options.device))
            return workspace.runner.describe(source, InputImage(uploaded(image)))

        return answer(run, workspace.gate.policy_for("", is_direct(request.request)))

    first, second = gr.File(visible=False), gr.File(visible=False)
    names, result = gr.JSON(visible=False), gr.JSON(visible=False)
    for component in (first, second, names):
        # Gradio would fetch any URL given in place of an upload. Subclassing it writes stub files at import.
        component.async_move_resource_to_block_cache = uploads_only  # type: ignore[method-assign, assignment]
    with start_blocking_portal() as portal:  # a loop of its own, since this thread may run one, as in a notebook
        is_guarded = portal.call(_refuses_addresses, first)
    if not is_guarded:
        cause = f"Gradio {gr.__version__} would fetch addresses that visitors name"
        print(f"Warning: the API is off, because {cause}. Install the version in README.md.", file=sys.stderr)
        return
    trigger = gr.Button(visible=False)
    trigger.click(compare, [first, second, names], result, api_name="compare", concurrency_id="models")
    trigger.click(describe, [first], result, api_name="describe", concurrency_id="models")


async def _refuses_addresses(component: gr.File) -> bool:
    """The guard rests on a private method, so it is tried: with an address that has no host, and reaches nothing."""
    try:
        await gr.processing_utils.async_move_files_to_cache({"path": "http://", "meta": FILE_MARK}, component)
    except Exception as error:
        return isinstance(error.__cause__, CortexError)
    return False
