"""From two photos to their changed regions: by their pixels where those lie on each other, and else by features."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from cortex.data.images.registration import Aligned, blur, detail_of, flow_between, grey, size_of, warped
from cortex.extras.spotter.features import PatchFeatures
from cortex.extras.spotter.regions import Region, color_difference, grown, regions_of

MIN_SHARED = 0.2  # of the first photo

# Pixels. Differences are in Lab units.
MIN_PEAK = 11.0
PEAK_OVER_NOISE, EDGE_OVER_NOISE = 10, 4
PEAK_SHARE = 1 / 3  # of the highest peak, that every other must reach
EDGE_SHARE = 0.4  # of the lowest peak, at which a region ends
QUARTILE_RATIO = 2.5  # of the upper to the lower quartile of the difference, where there is only noise
MAX_NOISE, MAX_UNMATCHED_NOISE = 5.0, 3.0  # the second holds where no keypoints show that the scene is the same
MAX_UNMATCHED_RELIGHTING = 60  # levels of 255; more would make any two plain images equal
MIN_DETAIL = 0.5  # as detail_of measures it; less is plain ground
SHIFT = 2.5  # pixels
MAX_SHIFTED = 0.07  # share of the detail that may still be shifted after alignment

# Features. Differences are cosine distances.
MAX_RELATED = 0.28  # the best tenth of the detailed patches must match better than this
EDGE_CREDIT = 0.5  # times the correlation of the edges, is added to that: roads stay where all else is rebuilt
MAX_UNCHANGED_PEAK, MIN_FEATURE_PEAK = 0.25, 0.36  # between them, changed and unchanged pairs look alike
FEATURE_EDGE_SHARE = 0.7
MAX_FEATURE_AREA = 0.06  # where more of the photo differs, the boxes show where it differs most
VISIBLE = 10.0  # Lab units; where the colors differ less, the features count less


class PhotoFinding(NamedTuple):
    aligned: Aligned
    method: str  # "pixels" or "features"; "none" if the photos could not be compared
    obstacle: str  # what kept the pixels from being compared: "unmatched", "apart", "shifted" or "different"
    score: np.ndarray  # (H, W): how much the photos differ
    regions: list[Region]


def find(aligned: Aligned, features: PatchFeatures | None) -> PhotoFinding:
    difference = color_difference(aligned)
    if aligned.shared.mean() < MIN_SHARED:
        return PhotoFinding(aligned, "none", "apart", difference, [])
    noise = _noise(difference, aligned)
    peak = max(MIN_PEAK, PEAK_OVER_NOISE * noise, PEAK_SHARE * float(difference.max()))
    regions = regions_of(difference, peak, edge=max(EDGE_SHARE * peak, EDGE_OVER_NOISE * noise))
    obstacle = _obstacle(aligned, difference, noise, regions)
    if not obstacle:
        return PhotoFinding(aligned, "pixels", "", difference, regions)

    score = _feature_difference(aligned, difference, features) if features else None
    if score is None or MAX_UNCHANGED_PEAK < score.max() <= MIN_FEATURE_PEAK:
        return PhotoFinding(aligned, "none", obstacle, difference, [])
    edge = float(max(FEATURE_EDGE_SHARE * score.max(), np.quantile(score, 1 - MAX_FEATURE_AREA)))
    return PhotoFinding(aligned, "features", obstacle, score, regions_of(score, max(MIN_FEATURE_PEAK, edge), edge))


def _noise(difference: np.ndarray, aligned: Aligned) -> float:
    """The upper quartile of the difference. Before a still camera, a large change must not pass for noise."""
    lower, upper = np.percentile(difference[aligned.shared], (25, 75))
    return float(min(upper, QUARTILE_RATIO * lower) if aligned.camera.still else upper)


def _obstacle(aligned: Aligned, difference: np.ndarray, noise: float, regions: list[Region]) -> str:
    camera = aligned.camera
    drowned = not regions and difference.max() > MIN_PEAK  # the noise may hide a change, so "no change" is not known
    if not camera.matches and (drowned or noise > MAX_UNMATCHED_NOISE or aligned.relighting > MAX_UNMATCHED_RELIGHTING):
        return "unmatched"
    if regions and not camera.still and _share_shifted(aligned, regions[0]) > MAX_SHIFTED:
        return "shifted" if camera.matches else "unmatched"
    return "different" if drowned or noise > MAX_NOISE else ""


def _share_shifted(aligned: Aligned, strongest: Region) -> float:
    """Of the detail that both photos have, apart from the strongest change: how much optical flow finds elsewhere."""
    first, second = grey(aligned.first).astype(np.float32), grey(aligned.second).astype(np.float32)
    flow = flow_between(aligned.first, aligned.second)
    error_in_place = blur(np.abs(second - first), 3)
    error_along_flow = blur(np.abs(warped(second, flow) - first), 3)
    explained = error_along_flow + 0.5 < 0.6 * error_in_place  # on plain ground, flow is arbitrary
    shifted = explained & (np.linalg.norm(flow, axis=-1) > SHIFT)
    detail = np.minimum(detail_of(first), detail_of(second))
    counted = (detail > MIN_DETAIL) & aligned.shared & ~grown(strongest.mask, 10)
    return float(detail[counted & shifted].sum() / (detail[counted].sum() + 1))


def _feature_difference(aligned: Aligned, difference: np.ndarray, features: PatchFeatures) -> np.ndarray | None:
    """(H, W), or None if even the features find nothing in common."""
    distances = features.distances(aligned.first, aligned.second)
    if not _have_something_in_common(aligned, distances):
        return None
    smooth = cv2.resize(blur(distances, 1), size_of(difference), interpolation=cv2.INTER_CUBIC)
    return smooth * np.minimum(blur(difference, 6) / VISIBLE, 1)


def _have_something_in_common(aligned: Aligned, distances: np.ndarray) -> bool:
    """Some detailed patches must match well. Plain walls do not count: they are alike in any two photos."""
    greys = [grey(image).astype(np.float32) for image in (aligned.first, aligned.second)]
    details = [detail_of(image) * aligned.shared for image in greys]
    if min(detail.max() for detail in details) < MIN_DETAIL:
        return False
    detail = cv2.resize(np.maximum(*details), size_of(distances), interpolation=cv2.INTER_AREA)
    best_matches = np.percentile(distances[detail >= np.percentile(detail, 70)], 10)
    edges = [(blur(image, 2) - blur(image, 8))[aligned.shared] for image in greys]
    return bool(best_matches < MAX_RELATED + EDGE_CREDIT * max(0, np.corrcoef(*edges)[0, 1]))
