"""Templates and the pieces that they embed. Every value is escaped unless a template says otherwise."""

from __future__ import annotations

import base64
from pathlib import Path

import jinja2
from PIL import Image

from cortex.data.images.loading import encode_jpeg
from cortex.evaluation.errors.causes import CAUSES
from cortex.evaluation.judges.judging import OUTCOMES, VERDICTS
from cortex.export.html.plots import plotly_figure
from cortex.export.tables.table import spaced
from cortex.plurals import counted, decimal
from cortex.systems.names import role_of, system_title

HERE = Path(__file__).parent
SCRIPTS = ("heat.js", "viewer.js")


def environment(*folders: Path) -> jinja2.Environment:
    """With the library's own templates behind those in `folders`."""
    loader = jinja2.FileSystemLoader([*folders, HERE / "templates"])
    templates = jinja2.Environment(
        loader=loader,
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        auto_reload=False,
    )
    templates.filters |= {"system_title": system_title, "spaced": spaced, "thousands": "{:,}".format}
    templates.filters |= {"counted": counted, "decimal": decimal, "plotly": plotly_figure, "role_of": role_of}
    templates.globals |= {"VERDICTS": VERDICTS, "OUTCOMES": OUTCOMES, "CAUSES": CAUSES}
    templates.filters["paired"] = lambda first, second: list(zip(first, second, strict=True))
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates


def static_text(*names: str) -> str:
    return "\n".join((HERE / "static" / name).read_text(encoding="utf-8") for name in names)


def image_uri(image: Image.Image, side: int = 960) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(encode_jpeg(image, side)).decode()
