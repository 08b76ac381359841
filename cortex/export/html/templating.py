"""Templates and the pieces that they embed. Every value is escaped unless a template says otherwise."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from pathlib import Path

import jinja2
from PIL import Image

from cortex.data.images.loading import encode_jpeg
from cortex.evaluation.errors.causes import CAUSES
from cortex.evaluation.judges.judging import VERDICTS
from cortex.explanation import SystemInfo
from cortex.plurals import counted, decimal

HERE = Path(__file__).parent
SCRIPTS = ("heat.js", "viewer.js")
TITLES = {
    "cortex": "CORTEX",
    "cortex-plain": "CORTEX (plain)",
    "cortex-scorer": "CORTEX (SCORER)",
    "cortex-smart": "CORTEX (SMART)",
    "dirl": "DIRL",
    "dirl-objects": "DIRL (objects)",
    "matcher": "Matcher",
    "scorer": "SCORER",
    "smart": "SMART",
    "spotter": "Spotter",
    "vlm": "VLM",
}


def system_title(name: str) -> str:
    return TITLES.get(name, name.replace("+authors-protocol", " (authors' protocol)"))


def size_notes(systems: Mapping[str, SystemInfo]) -> list[str]:
    """What must stand beside the results of bundled systems."""
    bundled = [system_title(name) for name, info in systems.items() if info.size == "bundled"]
    if not bundled:
        return []
    return [f"{', '.join(bundled)}: small bundled models, trained on generated scenes. They are not the paper's."]


def spaced(name: str) -> str:
    return name.replace("_", " ")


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
    templates.filters |= {"counted": counted, "decimal": decimal}
    templates.globals |= {"VERDICTS": VERDICTS, "CAUSES": CAUSES}
    templates.filters["paired"] = lambda first, second: list(zip(first, second, strict=True))
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates


def static_text(*names: str) -> str:
    return "\n".join((HERE / "static" / name).read_text(encoding="utf-8") for name in names)


def image_uri(image: Image.Image, side: int = 960) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(encode_jpeg(image, side)).decode()
