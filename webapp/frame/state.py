"""The state that holds for every page."""

from __future__ import annotations

from typing import Annotated

from webapp.catalog.catalog import MAX_SYSTEMS
from webapp.catalog.prediction_files import OwnFile
from webapp.framework.state import InBrowser, InLink, Text, at_most


class Chosen(InLink, frozen=True):
    dataset: Text = ""
    split: Text = ""
    systems: Annotated[
        list[Text], at_most(MAX_SYSTEMS, "At most {} systems can be chosen at once. Untick one first.")
    ] = []
    groups: Annotated[list[Text], at_most(8, "At most {} groups can be compared.")] = []  # NAME=PATTERN


class OwnFiles(InBrowser, frozen=True):
    files: Annotated[
        list[OwnFile], at_most(24, "At most {} prediction files can be open. Remove one under Models and data.")
    ] = []
