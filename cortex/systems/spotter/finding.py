"""From two photos to their changed regions, or to the reason why they cannot be compared. It needs no model."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from PIL import Image

from cortex.data.alignment import Aligned, align, blur, flow_between, grey
from cortex.systems.spotter.kinds import Evidence, Kind, kind_of
from cortex.systems.spotter.regions import Region, change_map, grown, noise_of, standing_out

MAX_CHANGES = 4
NOISY = 5.0  # Lab units; beyond this the two images do not lie on each other
SHIFTED = 2.5  # pixels
UNSTEADY, ADRIFT = 0.07, 0.8  # shares of the unchanged detail that are still shifted after alignment


class Spotted(NamedTuple):
    aligned: Aligned
    score: np.ndarray  # (H, W)
    found: list[tuple[Region, Kind]]
    obstacle: str = ""  # unrelated, bare, parallax or many; beside a change, others may have been missed


def spot(before: Image.Image, after: Image.Image) -> Spotted:
    aligned = align(before, after)
    return spot_aligned(aligned._replace(after=np.where(aligned.seen[..., None], aligned.after, aligned.before)))


def spot_aligned(aligned: Aligned) -> Spotted:
    score, matched = change_map(aligned), aligned.homography is not None
    apart = "parallax" if matched else "bare" if aligned.bare else "unrelated"
    if aligned.seen.mean() < 0.2 or noise_of(score, aligned.seen) > NOISY:
        return Spotted(aligned, score, [], apart)
    if not (regions := standing_out(score, aligned.seen)):
        return Spotted(aligned, score, [])
    flow = flow_between(aligned.before, aligned.after)
    if (shifted := _share_shifted(aligned, flow, regions[0])) > ADRIFT:
        return Spotted(aligned, score, [], apart)

    evidence = Evidence.of(aligned, score, flow)
    found = _each_move_once([(region, kind_of(region, evidence)) for region in regions[: MAX_CHANGES + 1]])
    if shifted > UNSTEADY:  # parallax looks like many small moves, so only the plainest change is believed
        if found[0][1].plain:
            return Spotted(aligned, score, found[:1], "parallax" * (len(found) > 1))
        return Spotted(aligned, score, [], "bare" if aligned.bare and not matched else "parallax")
    return Spotted(aligned, score, found[:MAX_CHANGES], "many" * (len(found) > MAX_CHANGES))


def _each_move_once(found: list[tuple[Region, Kind]]) -> list[tuple[Region, Kind]]:
    """A move's other end is no second change."""
    for region, kind in list(found):
        if any(kind.shift) and any(other is region for other, _ in found):
            left, top, right, bottom = np.add(region.box, kind.shift * 2).clip(0)
            found = [(r, k) for r, k in found if r is region or r.mask[top:bottom, left:right].sum() < r.mask.sum() / 2]
    return found


def _share_shifted(aligned: Aligned, flow: np.ndarray, strongest: Region) -> float:
    plain = grey(aligned.before).astype(np.float32)
    detail = blur(np.abs(blur(plain, 1) - blur(plain, 3)), 3)
    weights = detail * (detail > 1) * aligned.seen * ~grown(strongest.mask, 15)
    return float(weights[np.linalg.norm(flow, axis=-1) > SHIFTED].sum() / (weights.sum() + 1))
