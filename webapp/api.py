"""The public routes for gradio_client: /compare and /describe."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import gradio as gr

from cortex.api import Comparison
from cortex.data.views import Case, View
from cortex.errors import CortexError
from cortex.files import DEFAULT_SYSTEMS
from cortex.systems.assembly import RunOptions, build_source
from webapp.uploads import uploaded, without_upload_folder
from webapp.workspace import Workspace


def add_routes(workspace: Workspace) -> None:
    """Call inside the Blocks."""

    def compare(before: str, after: str, systems: list[str] | None = None) -> Any:
        """Captions, sentences and maps for two images, as `cortex compare --json` prints them."""

        def run() -> dict[str, Any]:
            names = systems or DEFAULT_SYSTEMS
            if not isinstance(names, list | tuple) or any(str(name) not in workspace.slots for name in names):
                raise CortexError(f"systems: expected a list with names from {', '.join(workspace.slots)}.")
            case = Case(View(uploaded(before)).checked(), View(uploaded(after)).checked())
            return Comparison.of(case, {name: workspace.slots[name].system for name in names}).to_dict()

        return _answer(run)

    def describe(image: str) -> Any:
        """The bundled describer's sentences and objects for one image."""
        options = RunOptions(workspace.options.device)
        return _answer(lambda: build_source({"kind": "describer"}, options).record(View(uploaded(image))))

    first, second = gr.File(visible=False), gr.File(visible=False)
    names, result = gr.JSON(visible=False), gr.JSON(visible=False)
    for component in (first, second, names):
        # Gradio would fetch any URL given in place of an upload. Subclassing it writes stub files at import.
        component.async_move_resource_to_block_cache = _uploads_only  # type: ignore[method-assign, assignment]
    trigger = gr.Button(visible=False)
    trigger.click(compare, [first, second, names], result, api_name="compare", concurrency_id="models")
    trigger.click(describe, [first], result, api_name="describe", concurrency_id="models")


async def _uploads_only(path: str) -> str:
    return str(_answer(lambda: uploaded(path)))


def _answer(work: Callable[[], Any]) -> Any:
    try:
        return work()
    except CortexError as error:
        raise gr.Error(without_upload_folder(str(error)), print_exception=False) from error
