"""A site as one Gradio component: an empty shell, every script and style, and the call that fills it."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import gradio as gr

from webapp.framework.site import HERE, Site
from webapp.framework.state import InBrowser

SCRIPTS = ("vendor/idiomorph.min.js", "storage.js", "messages.js", "draw.js", "call.js", "controls.js")
SHELL = """<div class="cortex">
  <div id="cortex-page"><p class="notice">Loading…</p></div>
  <p id="cortex-news" aria-live="polite"></p>
  <div id="cortex-toast" role="alert" hidden></div>
</div>"""


def component(
    site: Site, answer: Callable[..., Awaitable[dict[str, Any]]], max_upload_mb: int, scripts: Sequence[Path] = ()
) -> gr.HTML:
    """Call inside the Blocks. `answer` must have that name. It takes the JSON that the browser sent."""
    libraries = [*scripts, *(path for feature in site.features for path in feature.libraries)]
    own = [path for folder in site.folders for path in sorted(folder.glob("static/*"))]
    # The script adds the styles itself, because Gradio's own CSS handling breaks selectors with commas in brackets.
    css = "\n".join(_texts([*libraries, HERE / "static" / "shell.css", *own], ".css"))
    settings = {"css": css, "maxUploadMb": max_upload_mb, "stored": site.empty_state.names(InBrowser)}
    program = [
        f"const SETTINGS = {json.dumps(settings)};",
        *_texts([*libraries, *(HERE / "static" / name for name in SCRIPTS)], ".js"),
        *(f"(() => {{\n{text}\n}})();" for text in _texts(own, ".js")),  # each keeps its names to itself
        "start();",
    ]
    return gr.HTML(
        html_template=SHELL,
        js_on_load="\n".join(program),
        apply_default_css=False,
        elem_id="cortex",
        server_functions=[answer],
    )


def _texts(paths: Iterable[Path], suffix: str) -> list[str]:
    return [path.read_text(encoding="utf-8") for path in paths if path.suffix == suffix]
