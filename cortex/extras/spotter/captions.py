"""What the spotter says. It states what was measured, and never a cause."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from cortex.extras.spotter.events import PhotoEvent

# By what kept the pixels from being compared: the caption of a refusal, and what was measured.
OBSTACLES = {
    "unmatched": ("these photos could not be lined up", "The spotter found no way to line these photos up."),
    "apart": ("these photos overlap too little", "The spotter found only a small part that both photos show."),
    "shifted": (
        "these photos could not be lined up closely enough",
        "Parts of these photos are still shifted after the spotter lined them up.",
    ),
    "different": (
        "too much differs to point at single changes",
        "The spotter lined these photos up, but their pixels differ in many places.",
    ),
}
NOT_COMPARED = "It did not compare them. It works best on two photos that were taken from one place, in similar light."
LESS_SURE = (
    "It compared pretrained features instead of pixels. This answer is less sure, and it misses small changes and "
    "changes of color."
)
MORE_CHANGES = "More things differ. The spotter reports the strongest few."
RELIT = "The brightness or the color of the whole photo differs. The spotter does not count that as a change."

NOTABLE_SHARE = 0.03  # of an image; a smaller part that was not compared gets no warning
LARGE_SHARE = 0.25  # a larger one is in the caption too


def with_article(thing: str) -> str:
    return f"{'an' if thing[0] in 'aeiou' else 'a'} {thing}"


def phrases_for(events: Sequence[PhotoEvent]) -> list[str]:
    phrases: list[str] = []
    for event in events:
        phrase = _phrase(event, again=False)
        phrases.append(_phrase(event, again=True) if phrase in phrases else phrase)
    return phrases


def _phrase(event: PhotoEvent, again: bool) -> str:
    old, new = event.names
    if not old:
        subject = "something else" if again else "something"
    elif again:
        subject = f"another {old}"
    else:
        subject = with_article(old) if event.kind == "add" else f"the {old}"

    if event.kind == "color" and event.colors[1]:
        return f"{subject} changed to {event.colors[1]}"
    if event.kind == "replace" and new:
        return f"{subject} was replaced by {with_article(f'different {new}' if new == old else new)}"
    predicates = {
        "add": "has appeared",
        "drop": "is gone",
        "move": "moved",
        "color": "changed color",
        "replace": "was replaced",
        "other": "looks different",
    }
    return f"{subject} {predicates[event.kind]}"


def no_change(method: str, outlines: Sequence[np.ndarray]) -> str:
    caption = "there is no change" if method == "pixels" else "no change was found"
    if max(map(_share_outside, outlines)) > LARGE_SHARE:
        return f"{caption} in the part that both photos show"
    return caption


def not_compared(side: str, outline: np.ndarray) -> str:
    """A warning about what lies outside `outline`, the compared part of an image; or nothing."""
    share = _share_outside(outline)
    if share < NOTABLE_SHARE:
        return ""
    steps = np.linspace(0, 1, 9)
    inset = NOTABLE_SHARE / 2
    edges = {
        "left": [(inset, step) for step in steps],
        "right": [(1 - inset, step) for step in steps],
        "top": [(step, inset) for step in steps],
        "bottom": [(step, 1 - inset) for step in steps],
    }
    outside = {
        edge: np.mean([cv2.pointPolygonTest(outline, point, True) < -1e-3 for point in points])
        for edge, points in edges.items()
    }
    named = [edge for edge, part in outside.items() if part > 0.75]
    where = f"at the {' and the '.join(named)}" if 0 < len(named) < 3 else "along its edges"
    return f"{share:.0%} of the {side} image, {where}, was not compared: the other image does not show it."


def _share_outside(outline: np.ndarray) -> float:
    return 1 - cv2.contourArea(outline)
