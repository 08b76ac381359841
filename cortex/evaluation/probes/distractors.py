"""Changes to the after image that are no change of the scene, each at rising strengths."""

from __future__ import annotations

import io
import math
from dataclasses import replace
from pkgutil import resolve_name

import numpy as np
from PIL import Image, ImageFilter

from cortex.data.inputs import InputPair
from cortex.evaluation.judges.judging import Truth
from cortex.evaluation.probes.names import DISTRACTORS


def relit(image: Image.Image, gains: float | tuple[float, float, float]) -> Image.Image:
    return Image.fromarray((np.asarray(image) * np.asarray(gains)).round().clip(0, 255).astype(np.uint8))


def as_jpeg(image: Image.Image, quality: float) -> Image.Image:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=int(quality))
    return Image.open(file).convert("RGB")


def at_dusk(image: Image.Image, brightness: float) -> Image.Image:
    warmth = (1 - brightness) / 2
    return relit(image, (brightness * (1 + 0.75 * warmth), brightness, brightness * (1 - warmth)))


def blurred(image: Image.Image, radius: float) -> Image.Image:
    return image.filter(ImageFilter.GaussianBlur(radius * image.width / 480))


def warped(image: Image.Image, degrees: float) -> Image.Image:
    """As a flat picture would look if it were turned about its upright axis, enlarged to fill the frame."""
    width, height = image.size
    sine = math.sin(math.radians(degrees))
    tilt = sine / width
    zoom = 1 - sine / 2
    centre = np.array([[1, 0, width / 2], [0, 1, height / 2], [0, 0, 1]])
    matrix = centre @ [[zoom, 0, 0], [0, zoom, 0], [tilt, 0, 1]] @ np.linalg.inv(centre)
    terms = (matrix / matrix[2, 2]).ravel()[:8].tolist()
    return image.transform(image.size, Image.Transform.PERSPECTIVE, terms, Image.Resampling.BICUBIC)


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
    apply = resolve_name(f"{__name__}:{distractor.function}")
    after = pair.after.altered((name, float(strength)), lambda image: apply(image, strength))
    return pair.with_images(pair.before, after), truth
