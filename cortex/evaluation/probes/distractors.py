"""Changes to the after image that are no change of the scene, each at rising strengths."""

from __future__ import annotations

import io
import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from PIL import Image, ImageFilter

if TYPE_CHECKING:
    from cortex.data.inputs import InputPair
    from cortex.evaluation.judges.judging import Truth


class Distractor(NamedTuple):
    title: str
    unit: str
    strengths: tuple[float, ...]  # the first changes nothing
    apply: Callable[[Image.Image, float], Image.Image]


def relit(image: Image.Image, gains: float | tuple[float, float, float]) -> Image.Image:
    by_channel = gains if isinstance(gains, tuple) else (gains,) * 3
    return image.point([min(round(gain * level), 255) for gain in by_channel for level in range(256)])


def as_jpeg(image: Image.Image, quality: float) -> Image.Image:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=int(quality))
    return Image.open(file).convert("RGB")


def _dusk(image: Image.Image, brightness: float) -> Image.Image:
    warmth = (1 - brightness) / 2
    return relit(image, (brightness * (1 + 0.75 * warmth), brightness, brightness * (1 - warmth)))


def _blurred(image: Image.Image, radius: float) -> Image.Image:
    return image.filter(ImageFilter.GaussianBlur(radius * image.width / 480))


def _warped(image: Image.Image, degrees: float) -> Image.Image:
    """As a flat picture would look if it were turned about its upright axis, enlarged to fill the frame."""
    import numpy as np  # which `--help` must not wait for

    width, height = image.size
    sine = math.sin(math.radians(degrees))
    tilt = sine / width
    zoom = 1 - sine / 2
    centre = np.array([[1, 0, width / 2], [0, 1, height / 2], [0, 0, 1]])
    matrix = centre @ [[zoom, 0, 0], [0, zoom, 0], [tilt, 0, 1]] @ np.linalg.inv(centre)
    terms = (matrix / matrix[2, 2]).ravel()[:8].tolist()
    return image.transform(image.size, Image.Transform.PERSPECTIVE, terms, Image.Resampling.BICUBIC)


DISTRACTORS = {
    "light": Distractor("Darker, warmer light", "brightness", (1, 0.8, 0.6, 0.4, 0.25), _dusk),
    "jpeg": Distractor("JPEG compression", "quality", (100, 50, 25, 15, 5), as_jpeg),
    "blur": Distractor("Blur", "radius in pixels, at a width of 480", (0, 1, 2, 4, 8), _blurred),
    "view": Distractor("Another viewpoint", "degrees", (0, 10, 20, 30, 45), _warped),
}


def can_render(truth: Truth | None) -> bool:
    return bool(truth and truth.scene and truth.scene.can_orbit)


def view_method(rendered: bool) -> str:
    if rendered:
        return "The scene is rendered again, with the camera moved round it."
    return "The image is warped, with no parallax: rendering again needs a scene graph and the train extra."


def distracted(pair: InputPair, truth: Truth | None, name: str, strength: float) -> tuple[InputPair, Truth | None]:
    distractor = DISTRACTORS[name]
    if strength == distractor.strengths[0]:
        return pair, truth
    if name == "view" and truth and truth.scene and truth.scene.can_orbit:
        scene, draw = truth.scene.orbited(strength)
        return pair.with_images(pair.before, pair.after.altered((scene, strength), draw)), replace(truth, scene=scene)
    after = pair.after.altered((name, float(strength)), lambda image: distractor.apply(image, strength))
    return pair.with_images(pair.before, after), truth
