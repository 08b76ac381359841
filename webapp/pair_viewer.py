"""The pair viewer as a Gradio component, for a demo of your own."""

from __future__ import annotations

import json
from abc import ABCMeta
from collections.abc import Callable
from typing import Any

import gradio as gr
from gradio.component_meta import ComponentMeta, updateable

from cortex.api import Comparison
from cortex.export.html.templating import SCRIPTS, environment, static_text
from cortex.export.html.viewer import Viewer

TEMPLATE = '<div class="cortex embedded">${value ?? ""}</div>'
# The script adds the styles itself, because Gradio's own CSS handling breaks selectors with commas in brackets.
START = """
document.head.append(Object.assign(document.createElement("style"), { textContent: STYLES }));
const start = () => element.querySelectorAll(".viewer").forEach((root) => Viewer.on(root));
start();
watch("value", start);
"""


class _WithoutStub(ComponentMeta):
    """Gradio writes a .pyi file beside the source of each component that it sees defined."""

    def __new__(cls, *definition: Any) -> Any:
        return ABCMeta.__new__(cls, *definition)


class PairViewer(gr.HTML, metaclass=_WithoutStub):
    """An output that shows the result of `cortex.compare`: images, captions, sentences and live maps.

    Other arguments are those of `gr.HTML`.
    """

    @updateable
    def __init__(self, value: Comparison | Callable[..., Comparison] | None = None, **options: Any) -> None:
        styles = f"const STYLES = {json.dumps(static_text('base.css', 'viewer.css'))};"
        script = "\n".join([styles, static_text(*SCRIPTS), START])
        options |= {"html_template": TEMPLATE, "js_on_load": script, "apply_default_css": False}
        super().__init__(value, **options)

    def postprocess(self, value: Any) -> str | None:
        if value is None:
            return None
        if not isinstance(value, Comparison):
            raise gr.Error(f"PairViewer shows the result of cortex.compare, not a {type(value).__name__}.")
        macros: Any = environment().get_template("pair.html").module
        return str(macros.viewer(Viewer.of(value.compared)))

    def example_value(self) -> None:
        return None
