"""The Compare page: one pair, with every chosen system's caption, sentences and maps."""

from __future__ import annotations

from dataclasses import replace
from importlib.util import find_spec
from random import Random

from cortex.clevr.captions import can_describe, reference_captions
from cortex.clevr.graph import NO_CHANGE
from cortex.data.dataset import Pair
from cortex.data.views import SIDES, Case
from cortex.errors import CortexError
from cortex.export.pair_view import PairView
from webapp.pages import depth
from webapp.prefetch import prefetch
from webapp.state import FRESH_PAIR
from webapp.study import selected_pairs
from webapp.uploads import uploaded
from webapp.visit import Arguments, Command, Regions, Visit

THUMBNAILS = 14


def render(visit: Visit) -> Regions:
    pairs = selected_pairs(visit)
    if not visit.state.pair and visit.waiting and (visit.state.verdict or visit.state.group):
        return {"waiting": '<p class="notice">Working out which pairs this link selects…</p>'}
    pair = current_pair(visit, pairs)
    position = _position(visit, pairs)
    start = (position or 0) // THUMBNAILS * THUMBNAILS
    view = pair_view(visit, pair)
    if position is not None and not visit.state.uploads:
        prefetch(visit.workspace, list(visit.live()[0].values()), pairs[position + 1 : position + 1 + THUMBNAILS])
    return {
        "picker": visit.render(
            "picker.html", total=len(pairs), position=position, shown=pairs[start : start + THUMBNAILS]
        ),
        "viewer": visit.render("compare.html", view=view),
        "depth": depth.render(visit, view),
    }


def current_pair(visit: Visit, pairs: list[Pair]) -> Pair:
    if not visit.state.pair:
        pairs = pairs or visit.pairs
        visit.change(pair=next((pair for pair in pairs if pair.has_images), pairs[0]).id)
    return visit.dataset.by_id[visit.state.pair]


def pair_view(visit: Visit, pair: Pair) -> PairView:
    state, workspace = visit.state, visit.workspace
    view = PairView(workspace.case(pair), {}, {}, pair, visit.dataset.graph(pair))
    view.focus, view.picture = state.focus, workspace.picture
    if state.swapped:
        _swap(view)
    if state.uploads:
        own = {str(side): path for side, path in state.uploads.items()}
        before, after = (
            workspace.view(uploaded(path), None) if (path := own.get(side)) else getattr(view.case, side)
            for side in SIDES
        )
        view.case, view.pair, view.graph = Case(before, after), None, None
    systems, view.failures = visit.live()
    view.run(systems, workspace.explain)
    if state.swapped or state.uploads:
        view.failures |= {file.name: "A file has captions for the dataset's own pairs only." for file in visit.quoted}
    else:
        view.quote(visit.quoted)
    return view.judged(visit.dataset)


def _swap(view: PairView) -> None:
    """The references describe the other direction. A scene graph can give new ones."""
    view.case = replace(view.case, before=view.case.after, after=view.case.before)
    view.graph = view.graph.swapped() if view.graph else None
    if view.pair and view.pair.change_type != NO_CHANGE:
        told = view.graph and can_describe(view.graph) and reference_captions(view.graph, Random(0))
        view.pair = view.pair._replace(
            references=tuple(told or ()), change_type=view.graph.change if view.graph else None
        )


def _position(visit: Visit, pairs: list[Pair]) -> int | None:
    return next((k for k, pair in enumerate(pairs) if pair.id == visit.state.pair), None)


def open_pair(visit: Visit, arguments: Arguments) -> None:
    visit.change(FRESH_PAIR, page="compare", pair=visit.dataset.find(arguments.get("pair")).id)


def step(visit: Visit, arguments: Arguments) -> None:
    if pairs := selected_pairs(visit):
        position = _position(visit, pairs)
        target = 0 if position is None else (position + (-1 if arguments.get("back") else 1)) % len(pairs)
        visit.change(FRESH_PAIR, pair=pairs[target].id)


def swap(visit: Visit, _: Arguments) -> None:
    state, other = visit.state, dict(zip(SIDES, reversed(SIDES), strict=True))
    visit.change(FRESH_PAIR, swapped=not state.swapped, uploads={other[s]: path for s, path in state.uploads.items()})


def use_images(visit: Visit, arguments: Arguments) -> None:
    """Two files replace both images. One replaces `side`, or else the before image first and the after image next."""
    paths, uploads = list(arguments.get("paths", ())), visit.state.uploads
    if not 1 <= len(paths) <= len(SIDES):
        raise CortexError(f"Choose one image or two, not {len(paths)}.")
    for path in paths:
        visit.workspace.view(uploaded(path), None).checked()
    side = arguments.get("side")
    sides = SIDES if len(paths) == 2 else [side or ("after" if list(uploads) == ["before"] else "before")]
    kept = uploads if side or len(uploads) == 1 else {}
    new = dict(zip(sides, paths, strict=True))
    visit.change(FRESH_PAIR, page="compare", swapped=visit.state.swapped, uploads={**kept, **new})
    if lacking := [side for side in SIDES if side not in visit.state.uploads]:
        visit.message = f"Now add the {lacking[0]} image: drop it, paste it, or use Replace."


def ask_vlm(visit: Visit, _: Arguments) -> None:
    workspace = visit.workspace
    name = next(
        (name for name, slot in workspace.slots.items() if slot.spec.startswith("vlm:") or slot.spec == "vlm"), None
    )
    if name is None:
        if workspace.policy.hosted:
            raise CortexError(
                'This server has no VLM. Run CORTEX yourself after pip install ".[paper]" to caption photos.'
            )
        if not find_spec("transformers"):
            raise CortexError(
                'A VLM needs transformers. In the project\'s folder, run pip install ".[paper]" and restart.'
            )
        name = workspace.add_system("vlm", workspace.options)
    elif not workspace.policy.hosted:
        name = workspace.add_system(workspace.slots[name].spec, workspace.slots[name].options)  # retries a failure
    visit.change(systems=list(dict.fromkeys([name, *visit.state.systems]))[:8])


COMMANDS: dict[str, Command] = {"open": open_pair, "step": step, "swap": swap, "images": use_images, "ask_vlm": ask_vlm}
