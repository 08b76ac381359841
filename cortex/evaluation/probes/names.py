"""The probes that there are. This is light enough for `--help`."""

from typing import NamedTuple


class Distractor(NamedTuple):
    title: str
    unit: str
    strengths: tuple[float, ...]  # the first changes nothing
    function: str  # of distractors.py, from an image and a strength to an image


DISTRACTORS = {
    "light": Distractor("Darker, warmer light", "brightness", (1, 0.8, 0.6, 0.4, 0.25), "at_dusk"),
    "jpeg": Distractor("JPEG compression", "quality", (100, 50, 25, 15, 5), "as_jpeg"),
    "blur": Distractor("Blur", "radius in pixels, at a width of 480", (0, 1, 2, 4, 8), "blurred"),
    "view": Distractor("Another viewpoint", "degrees", (0, 10, 20, 30, 45), "warped"),
}
RERUNS = ("text", "detector", *DISTRACTORS)
MAPS, CAUSES = "maps", "causes"
ON_REQUEST = (*RERUNS, MAPS)  # the causes of errors are always looked for
PROBES = (*ON_REQUEST, CAUSES)
