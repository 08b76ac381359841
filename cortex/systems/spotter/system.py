"""The spotter as a system: align, find, tell the kind, name."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from importlib.util import find_spec

import cv2
import numpy as np
from cachetools import LRUCache, cached

from cortex.data.inputs import SIDES, InputPair
from cortex.data.store import fingerprint
from cortex.errors import CortexError
from cortex.explanation import Change, Explanation, System, SystemInfo
from cortex.parts.devices import small_model_device
from cortex.systems.spotter.finding import Spotted, spot
from cortex.systems.spotter.kinds import Kind
from cortex.systems.spotter.namer import GIGABYTES, Namer
from cortex.systems.spotter.regions import Region
from cortex.systems.spotter.wording import crops_of, phrase_for

VERSION = 2  # of the method; captions are cached under it
MAP_CELL = 8  # working pixels
OBSTACLES = {
    "unrelated": ("these photos do not show the same scene", "Take both from the same place, facing the same way."),
    "bare": ("there is too little detail to line these photos up", "Include something with edges that stays put."),
    "parallax": ("the camera moved too far to tell what changed", "Near things shifted against far ones."),
}
CAVEATS = {
    "parallax": "The camera moved, so the spotter reports only the plainest change.",
    "many": "Many things differ. The spotter reports the strongest few.",
}
REMARK = "The spotter is ours, and no part of the CORTEX paper. It compares pixels, and a small VLM names what differs."


class Spotter(System):
    """Without a namer it still gives boxes and kinds. `lacking` then says what the names need."""

    info = SystemInfo("spotter", any_scene=True, remark=REMARK)

    def __init__(self, namer: Namer | None = None, lacking: str = "") -> None:
        self.namer, self.lacking = namer, lacking
        self.id = f"spotter-{fingerprint(VERSION, namer and namer.names, lacking)}"
        self.preview = Spotter() if namer else None

    @classmethod
    def load(cls, device: str | None) -> Spotter:
        if not find_spec("transformers"):
            return cls(lacking="Naming things needs transformers, and so Python 3.11 or newer.")
        device = small_model_device(device)
        try:
            return cls(Namer(device))
        except CortexError as error:
            needed = f"Naming things needs a download of {GIGABYTES} GB. Start again when you are online."
            return cls(lacking=f"{needed} {str(error).split('. ')[0]}.")

    def explain(self, cases: Sequence[InputPair]) -> list[Explanation]:
        return [self._explain(case) for case in cases]

    def _explain(self, case: InputPair) -> Explanation:
        spotted = _spotted(case)
        aligned, obstacle = spotted.aligned, spotted.obstacle
        if obstacle and not spotted.found:
            caption, advice = OBSTACLES[obstacle]
            return Explanation(caption, changes=[], warnings=[f"{caption.capitalize()}. {advice}"])
        changes = [self._change(case, spotted, region, kind) for region, kind in spotted.found]
        warnings = list(filter(None, (CAVEATS.get(obstacle), self.lacking if changes else "")))
        if (share := aligned.seen.mean()) < 0.6:
            warnings.append(f"The spotter compared only the {share:.0%} of the before image that both photos show.")
        return Explanation(
            ", and ".join(change.phrase for change in changes) or "there is no change",
            maps={"change": _maps(spotted)},
            change_means="how much the aligned photos differ, in the regions that stand out",
            changes=changes,
            warnings=warnings,
        )

    def _change(self, case: InputPair, spotted: Spotted, region: Region, kind: Kind) -> Change:
        corners, size = np.reshape(region.box, (2, 2)), region.mask.shape[::-1]
        first, second = np.divide([corners, corners + kind.shift][:: -1 if kind.holder else 1], size)
        areas = {"before": _area(first, np.eye(3)), "after": _area(second, _to_after(spotted))}
        thing = ""
        if self.namer:  # from the photos themselves: the aligned ones are smaller, relit and bent
            crops = [crops_of(view.image, areas[side]) for side, view in zip(SIDES, case.images, strict=True)]
            thing = self.namer.name(crops[kind.holder], crops[1 - kind.holder] * (kind.change in ("add", "drop")))
        box = np.multiply(areas["before"], case.before.size * 2).round().astype(int).tolist()
        return Change(kind.change, thing or "something", box, phrase_for(kind.change, thing, kind.color), areas)


# Kept for a moment, so that the names start from what the preview found.
@cached(LRUCache(2), lambda case: (case.before.digest, case.after.digest), threading.Lock())
def _spotted(case: InputPair) -> Spotted:
    return spot(case.before.image, case.after.image)


def _to_after(spotted: Spotted) -> np.ndarray:
    return np.eye(3) if spotted.aligned.homography is None else spotted.aligned.homography


def _area(corners: np.ndarray, homography: np.ndarray) -> list[float]:
    (left, top), (right, bottom) = corners
    moved = cv2.perspectiveTransform(
        np.array([[[left, top], [right, top], [right, bottom], [left, bottom]]]), homography
    )
    return np.concatenate([moved[0].min(0), moved[0].max(0)]).clip(0, 1).tolist()  # type: ignore[no-any-return]


def _maps(spotted: Spotted) -> dict[str, np.ndarray]:
    found = sum(region.mask for region, _ in spotted.found)
    size = [side // MAP_CELL for side in spotted.score.shape[::-1]]
    grid = cv2.resize((spotted.score * found).astype(np.float32), size, interpolation=cv2.INTER_AREA)
    scale = np.diag([*size, 1.0])
    return {"before": grid, "after": cv2.warpPerspective(grid, scale @ _to_after(spotted) @ np.linalg.inv(scale), size)}
