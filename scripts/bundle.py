"""A build hook: a wheel carries the checkpoints, the examples and the Space's files inside the package."""

from __future__ import annotations

from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BUNDLED = (
    "checkpoints",
    "examples",
    "app.py",
    "cortex.yaml",
    "requirements.txt",
    "packages.txt",
    "README.md",
    "LICENSE",
)


class Bundle(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if self.target_name == "wheel" and version != "editable":  # an editable install reads the checkout's own
            build_data["force_include"] |= {name: f"cortex/bundled/{name}" for name in BUNDLED}
