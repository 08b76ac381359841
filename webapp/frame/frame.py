"""The header, and what every template is given."""

from __future__ import annotations

from pathlib import Path

from cortex.export.html import templating
from cortex.systems.names import KNOWN_SYSTEMS, role_of
from webapp.frame.chosen import toggle_system, use_dataset, validate_chosen
from webapp.frame.request import PageRequest
from webapp.frame.state import Chosen, OwnFiles
from webapp.framework.page import Frame, Values

LIBRARY = templating.HERE / "static"  # the scripts and styles that the app shares with reports


def values(request: PageRequest) -> Values:
    return {
        "policy": request.policy,
        "dataset": request.dataset,
        "dataset_names": list(request.catalog.datasets),
        "system_groups": system_groups([*request.catalog.systems, *request.files]),
        "roles": {name: role_of(name) for name in request.catalog.systems},
        "pending": request.answers.pending,
        "remedies": request.answers.remedies,
    }


def system_groups(names: list[str]) -> dict[str, list[str]]:
    """For the systems menu, by heading. Those under no heading are always in sight."""
    groups: dict[str, list[str]] = {"": []}
    for name in names:
        groups.setdefault(KNOWN_SYSTEMS[name].group if name in KNOWN_SYSTEMS else "", []).append(name)
    return groups


def cancel_answer(request: PageRequest, name: str) -> None:
    if name in request.catalog.systems:
        request.workspace.tasks.cancel(lambda key, task: task.label == name and task.owner == request.tab)


def retry(request: PageRequest, name: str) -> None:
    """Anyone may: only the owner chose what it loads."""
    request.workspace.tasks.cancel(lambda key, task: task.label == name and not task.running, forget=True)
    offered = request.catalog.systems.get(name)
    if offered and offered.can_retry:
        offered.load(again=True)


FRAME = Frame(
    folder=Path(__file__).parent,
    regions=["header"],
    values=values,
    state=[Chosen, OwnFiles],
    commands=[use_dataset, toggle_system, cancel_answer, retry],
    validate=validate_chosen,
    libraries=[LIBRARY / name for name in ("base.css", "viewer.css", *templating.SCRIPTS)],
)
