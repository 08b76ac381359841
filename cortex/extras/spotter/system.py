"""The spotter as a system: it aligns two photos, finds the regions that differ, and says what happened in them."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from importlib.util import find_spec

import cv2
import numpy as np
from cachetools import LRUCache, cached
from PIL import Image

from cortex.data.images.registration import align, in_pixels, size_of
from cortex.data.inputs import SIDES, InputPair
from cortex.encoders.devices import small_model_device
from cortex.errors import CortexError
from cortex.explanation import Change, Explanation, System, SystemInfo
from cortex.extras.spotter import captions
from cortex.extras.spotter.download import GIGABYTES, downloaded_share
from cortex.extras.spotter.events import PhotoEvent, events_of
from cortex.extras.spotter.features import PatchFeatures
from cortex.extras.spotter.finding import PhotoFinding, find
from cortex.extras.spotter.namer import Look, Namer, views_of
from cortex.extras.spotter.regions import Region
from cortex.storage.digests import fingerprint

VERSION = 5  # of the method; captions are cached under it
MAX_CHANGES = 4
CROPPED = 0.9  # a photo that shows less than this share of the other is a crop of it
MAP_CELL = 8  # pixels of the aligned photos
NOTABLE_RELIGHTING = 40  # levels of 255
OUTLINE_STEPS = 300  # across an image
REMARK = (
    "The spotter is ours, and no part of the CORTEX paper. It compares pixels or pretrained features, "
    "and SigLIP chooses a name from a list."
)


class Spotter(System):
    """Without its models it still gives boxes and kinds where pixels can be compared. `lacking` says what is absent."""

    info = SystemInfo(any_scene=True, remark=REMARK)

    def __init__(
        self,
        namer: Namer | None = None,
        features: PatchFeatures | None = None,
        lacking: str = "",
        incomplete: bool = False,
    ) -> None:
        self.namer, self.features, self.lacking = namer, features, lacking
        self.incomplete = incomplete  # loading it again may bring what it lacks
        self.id = f"spotter-{fingerprint(VERSION, namer and namer.entries, bool(features), lacking)}"
        self.preview = Spotter(features=features) if namer else None

    @classmethod
    def load(cls, device: str | None) -> Spotter:
        both = "Naming things, and comparing photos that do not line up,"
        if not find_spec("transformers"):
            return cls(lacking=f"{both} needs transformers, and so Python 3.11 or newer.")
        device = small_model_device(device)
        namer = None
        try:
            namer = Namer(device)
            return cls(namer, PatchFeatures(device))
        except CortexError as error:
            if namer:
                need = "Comparing photos that do not line up needs one more download."
            else:
                need = f"{both} needs a download of {GIGABYTES} GB."
            cause = str(error).split(". ")[0].rstrip(".")
            return cls(namer, lacking=f"{need} {cause}.", incomplete=True)

    @classmethod
    def stand_in(cls) -> tuple[Spotter, str, float | None]:
        """What answers while its models load, why that is not all, and how much of them is downloaded."""
        share = downloaded_share()
        if 0 < share < 0.99:
            return cls(), f"Names need a download of {GIGABYTES} GB, once.", share
        return cls(), f"Loading the model that names things. Its first use downloads {GIGABYTES} GB.", None

    def explain(self, pairs: Sequence[InputPair]) -> list[Explanation]:
        return [self._explain(pair) for pair in pairs]

    def _explain(self, pair: InputPair) -> Explanation:
        """The photos are compared in an order that their pixels decide, so a swap gives exactly the mirrored answer."""
        swapped = _comes_second(pair.before.image, pair.after.image)
        ordered = InputPair(pair.after, pair.before) if swapped else pair
        finding = _finding(ordered, self.features)
        share_of_second = np.linalg.det(finding.aligned.camera.homography[:2, :2])
        if pair.before.size != pair.after.size and share_of_second < CROPPED:  # its frame would cut things off
            swapped, ordered = not swapped, InputPair(ordered.after, ordered.before)
            finding = _finding(ordered, self.features)
        if finding.method == "none":
            caption, measured = captions.OBSTACLES[finding.obstacle]
            warnings = [f"{measured} {captions.NOT_COMPARED}", self.lacking]
            return Explanation(caption, changes=[], method="none", warnings=list(filter(None, warnings)))

        # From the aligned frame to each photo, in fractions.
        homographies = [np.eye(3), finding.aligned.camera.homography]
        events = self._events(ordered, finding, homographies)
        if swapped:
            events = [event.mirrored() for event in events]
            homographies.reverse()
        return self._explanation(pair, finding, events, homographies)

    def _events(self, pair: InputPair, finding: PhotoFinding, homographies: list[np.ndarray]) -> list[PhotoEvent]:
        def look_at(region: Region, photo: int) -> Look:
            assert self.namer
            # In the photo itself: the aligned one is smaller, relit and bent.
            outline = _mapped(region.outline, homographies[photo])
            return self.namer.look(views_of(pair.images[photo].image, outline))

        first, second = (image.image.width * image.image.height for image in pair.images)
        return events_of(finding, look_at if self.namer else None, halvings=np.log2(first / second) / 2)

    def _explanation(
        self, pair: InputPair, finding: PhotoFinding, events: list[PhotoEvent], homographies: list[np.ndarray]
    ) -> Explanation:
        told = events[:MAX_CHANGES]
        phrases = captions.phrases_for(told)
        to_before, to_after = homographies
        compared = {"before": _shared_outline(to_before, to_after), "after": _shared_outline(to_after, to_before)}

        warnings = []
        if told and not self.namer:
            warnings.append(self.lacking)
        if finding.method == "features":
            _, measured = captions.OBSTACLES[finding.obstacle]
            warnings.append(f"{measured} {captions.LESS_SURE}")
        if len(events) > MAX_CHANGES:
            warnings.append(captions.MORE_CHANGES)
        if finding.aligned.relighting > NOTABLE_RELIGHTING:
            warnings.append(captions.RELIT)
        warnings += [captions.not_compared(side, outline) for side, outline in compared.items()]

        return Explanation(
            ", and ".join(phrases) or captions.no_change(finding.method, list(compared.values())),
            maps={"change": _maps(finding, told, homographies)},
            change_means=f"how much the {finding.method} of the aligned photos differ, in the regions that stand out",
            changes=[_change(pair, event, phrase, homographies) for event, phrase in zip(told, phrases, strict=True)],
            compared={side: outline.astype(float).round(4).tolist() for side, outline in compared.items()},
            method=finding.method,
            warnings=list(filter(None, warnings)),
        )


def _comes_second(photo: Image.Image, other: Image.Image) -> bool:
    """By their pixels at one size, so that a smaller copy takes the place of its photo."""
    size = min(photo.size, other.size)
    own, others = ((image.resize(size).tobytes(), image.size) for image in (photo, other))
    return own < others


def _finding_key(pair: InputPair, features: PatchFeatures | None) -> tuple[str, str, bool]:
    return pair.before.digest, pair.after.digest, bool(features)


# Kept for a moment, so that the names start from what the preview found.
@cached(LRUCache(2), _finding_key, threading.Lock())
def _finding(pair: InputPair, features: PatchFeatures | None) -> PhotoFinding:
    return find(align(pair.before.image, pair.after.image), features)


def _mapped(points: np.ndarray, homography: np.ndarray) -> np.ndarray:
    return cv2.perspectiveTransform(points[None], homography)[0]


def _shared_outline(to_this: np.ndarray, to_other: np.ndarray) -> np.ndarray:
    """(N, 2): the corners of the part of this image that the other shows too, in fractions."""
    steps = np.linspace(0, 1, OUTLINE_STEPS + 1, dtype=np.float32)
    points = np.dstack(np.meshgrid(steps, steps)).reshape(-1, 2)
    there = _mapped(points, to_other @ np.linalg.inv(to_this))
    shared = (np.abs(there - 0.5) <= 0.5 + 0.5 / OUTLINE_STEPS).all(1)
    return cv2.approxPolyDP(cv2.convexHull(points[shared]), 1 / OUTLINE_STEPS, closed=True).reshape(-1, 2)


def _change(pair: InputPair, event: PhotoEvent, phrase: str, homographies: list[np.ndarray]) -> Change:
    areas, boxes = {}, {}
    for side, image, region, homography in zip(SIDES, pair.images, event.regions, homographies, strict=True):
        outline = _mapped(region.outline, homography).clip(0, 1)
        corners = np.array([outline.min(0), outline.max(0)])
        areas[side] = corners.ravel().tolist()
        boxes[side] = (corners * image.size).round().astype(int).ravel().tolist()
    old, new = (name or "something" for name in event.names)
    if event.kind == "replace":  # the JSON's kinds are fixed, and have no word for it
        return Change("other", old, boxes["before"], phrase, areas, boxes["after"], replaced_by=new)
    return Change(event.kind, old, boxes["before"], phrase, areas, boxes["after"])


def _maps(finding: PhotoFinding, events: list[PhotoEvent], homographies: list[np.ndarray]) -> dict[str, np.ndarray]:
    width, height = size_of(finding.score)
    size = width // MAP_CELL, height // MAP_CELL
    maps = {}
    for photo, side in enumerate(SIDES):
        score = np.zeros_like(finding.score)
        for event in events:
            mask = event.regions[photo].mask
            score[mask] = finding.score[mask]
        grid = cv2.resize(score, size, interpolation=cv2.INTER_AREA)
        maps[side] = cv2.warpPerspective(grid, in_pixels(homographies[photo], size, size), size)
    return maps
