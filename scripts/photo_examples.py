"""Makes the app's photo examples by editing photos that scikit-image ships: python -m scripts.photo_examples

The rocket (SpaceX) and the astronaut (NASA) are in the public domain; the coffee (Rachel Michetti) is CC0.
"""

from __future__ import annotations

import cv2
import numpy as np
from PIL import Image
from skimage import data

from benchmarks.second_shot import second_shot
from cortex.files import atomic
from webapp.pages.compare.own_images import PHOTOS


def without(image: np.ndarray, *boxes: tuple[int, int, int, int]) -> np.ndarray:
    """Each row of a box becomes a blend of the pixels at its two ends."""
    edited = image.astype(float)
    for left, top, right, bottom in boxes:
        ends = (cv2.blur(edited[top:bottom, x : x + 1], (1, 7)) for x in (left, right - 1))
        edited[top:bottom, left:right] = np.linspace(*ends, right - left, axis=1)[:, :, 0]  # type: ignore[call-overload]
    return edited.astype(np.uint8)


def with_green_drink(image: np.ndarray) -> np.ndarray:
    mask = cv2.blur(cv2.ellipse(np.zeros(image.shape), (287, 145), (81, 49), 0, 0, 360, (1, 1, 1), -1), (5, 5))
    return (image * (1 - mask) + image[..., [1, 0, 2]] * (0.8, 0.8, 1) * mask).astype(np.uint8)


def main() -> None:
    rocket, coffee, astronaut = data.rocket(), data.coffee(), data.astronaut()
    pairs = {
        "rocket": (rocket, without(rocket, (300, 120, 345, 362), (283, 362, 347, 406))),
        "coffee": (coffee, with_green_drink(coffee)),
        "shuttle": (without(astronaut, (350, 0, 478, 240), (358, 240, 478, 272)), astronaut),
    }
    for seed, (name, (before, after)) in enumerate(pairs.items()):
        images = {"before": Image.fromarray(before), "after": second_shot(Image.fromarray(after), seed)}
        for side, image in images.items():
            with atomic(PHOTOS / f"{name}-edited-{side}.jpg") as scratch:
                image.save(scratch, "JPEG", quality=82)


if __name__ == "__main__":
    main()
