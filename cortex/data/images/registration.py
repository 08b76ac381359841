"""Lays one photo over another: the camera's move first, then the light, slow bends and sharpness."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

AREA = 640 * 450  # photos are resized to this many pixels; every length here is in those pixels
SHORTEST_SIDE, LONGEST_SIDE = 96, 3000  # optical flow needs room, even in a thin strip

MAX_KEYPOINTS = 1500
LOWE_RATIO = 0.8  # a match must be this much closer than the next best (Lowe, 2004)
MATCH_TOLERANCE = 5.0
MIN_MATCHES = 14
SURE_MATCHES = 40  # a viewer is told that photos are lined up only with this many
MIN_AGREEMENT, MOST = 0.2, 0.7  # shares of the matches
MAX_ZOOM = 6  # in area
MAX_STRETCH = 1.3  # of one direction against the other
STILL = 0.005  # the camera stood still if the matched points shift by less than this share of the image

CROP_AREA = 360 * 240  # pixels, at which keypoints look for a crop
MIN_CROP_MATCHES = 6
EXACT_TOLERANCE, EXACT_AGREEMENT = 0.7, 0.6
ZOOM_SIZE, ZOOMS = (60, 40), np.geomspace(0.4, 0.95, 16)
SLIDE_SIDE, SLIDE_SIGMA = 96, 2
MIN_CORRELATION = 0.4
# Thumbnails of a crop correlate at least so well. A camera's own zoom is slight, so a slight one must fit better.
SLIGHT_ZOOM, SLIGHT_ZOOM_CORRELATION, ZOOM_CORRELATION = 0.78, 0.955, 0.9

THUMBNAIL = 6  # the light is fitted, and camera moves are compared, at a size this many times smaller
MISMATCH = 20  # levels of 255, at which a thumbnail's pixel counts as wholly different
UNSHARED_COST = 0.5  # of a pixel that only one photo shows, where a wholly different pixel costs 1
LIGHT_SIGMA = 70
GAIN_LIMITS = 0.6, 1.6
CURVE_PRIOR = 0.1  # pulls a tone curve towards a straight line; in samples for each level

FLOW_SIGMA = 22
# What the homography may leave: in the middle, and at the edge, where a lens bends most. More is a thing that moved.
BEND, EDGE_BEND = 9, 26

SOFTENINGS = (0.8, 1.2, 1.7, 2.4, 3.4, 4.8)  # the sigmas that are tried on the sharper photo
SHARPER = 1.15  # a photo is softened while it has this many times the other's fine detail


class Camera(NamedTuple):
    """How the view changed from the first photo to the second."""

    homography: np.ndarray  # (3, 3), in fractions of each image; the identity if nothing fits better
    matches: int  # keypoints that agree with it; 0 if they are too few to tell
    agreement: float  # their share of all matched keypoints
    still: bool  # the keypoints show that it did not move


class Aligned(NamedTuple):
    first: np.ndarray  # (H, W, 3) float32 in 0..255
    second: np.ndarray  # in the first photo's frame and light; equal to `first` where it shows nothing
    shared: np.ndarray  # (H, W) bool: both photos show this place
    grain: float  # how many pixels here one pixel of the smaller photo spans
    camera: Camera
    relighting: float = 0  # levels of 255: how far the second photo's mean color had to be moved


def align(first_photo: Image.Image, second_photo: Image.Image) -> Aligned:
    first, second = _working_copy(first_photo), _working_copy(second_photo)
    camera = _camera_move(first, second)
    homography = in_pixels(camera.homography, size_of(first), size_of(second))
    target = first.astype(np.float32)

    def second_at(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        there = cv2.perspectiveTransform(places, homography)
        width, height = size_of(second)
        shared = cv2.inRange(there, (-1, -1), (width, height)) > 0
        image = cv2.remap(second, there, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        return _in_light_of(target, image, shared), shared

    places = grid = _pixel_grid(first)
    moved, shared = second_at(places)
    for _ in range(2):
        step = grid + _smooth_flow(target, moved, shared)
        places = step + cv2.remap(places - grid, step, None, cv2.INTER_LINEAR)
        moved, shared = second_at(places)
    unlit = cv2.warpPerspective(second, homography, size_of(first), flags=cv2.WARP_INVERSE_MAP | cv2.INTER_NEAREST)
    relighting = float(np.abs(cv2.mean(moved - unlit, shared.astype(np.uint8))).max())
    moved = np.where(shared[..., None], moved, target)
    if camera.matches:  # else a busy photo would be blurred until it looks like any plain one
        target, moved = _equally_sharp(target, moved, shared)
    fewest_pixels = min(photo.width * photo.height for photo in (first_photo, second_photo))
    return Aligned(target, moved, shared, (AREA / fewest_pixels) ** 0.5, camera, relighting)


def laid_over(before: Image.Image, after: Image.Image) -> tuple[Image.Image, bool]:
    """For the eye: `after` in the frame of `before`, in its own light and unbent; and whether the fit is sure."""
    camera = _camera_move(_working_copy(before), _working_copy(after))
    if not camera.still and (camera.matches < SURE_MATCHES or camera.agreement < MOST):
        return after.resize(before.size), False
    homography = in_pixels(camera.homography, before.size, after.size)
    return Image.fromarray(cv2.warpPerspective(np.asarray(after), np.linalg.inv(homography), before.size)), True


def crop_between(first: Image.Image, second: Image.Image, exact: bool) -> np.ndarray | None:
    """(2, 2): the top left and bottom right corners of `second`, in fractions of `first`; None if they share nothing.

    Unless `exact`, the camera may also have moved a little.
    """
    if exact and not _may_be_zoomed(first, second):
        return None
    corners = _crop_by_keypoints(first, second, exact)
    return _crop_by_sliding(first, second) if corners is None and not exact else corners


def _may_be_zoomed(first: Image.Image, second: Image.Image) -> bool:
    """A look at thumbnails, which spares most pairs the keypoints. Those take twenty times as long."""
    one, other = (grey(np.asarray(image.resize(ZOOM_SIZE, Image.Resampling.BOX))) for image in (first, second))

    def correlation(whole: np.ndarray, part: np.ndarray, zoom: float) -> float:
        smaller = cv2.resize(part, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        return float(cv2.matchTemplate(whole, smaller, cv2.TM_CCOEFF_NORMED).max())

    best, zoom = max((max(correlation(one, other, zoom), correlation(other, one, zoom)), zoom) for zoom in ZOOMS)
    return best > max(SLIGHT_ZOOM_CORRELATION if zoom > SLIGHT_ZOOM else ZOOM_CORRELATION, correlation(one, other, 1))


def _crop_by_keypoints(first: Image.Image, second: Image.Image, exact: bool) -> np.ndarray | None:
    sources, targets = _matched_keypoints(_working_copy(second, CROP_AREA), _working_copy(first, CROP_AREA))
    if len(sources) < MIN_CROP_MATCHES:
        return None
    tolerance = (EXACT_TOLERANCE if exact else MATCH_TOLERANCE) / CROP_AREA**0.5
    _, inliers = cv2.estimateAffine2D(sources, targets, ransacReprojThreshold=tolerance)
    agree = inliers.ravel() > 0
    if agree.sum() < MIN_CROP_MATCHES or np.ptp(sources[agree], axis=0).min() < tolerance:
        return None
    scale, shift = np.transpose([np.polyfit(sources[agree, axis], targets[agree, axis], 1) for axis in (0, 1)])
    fitting = (np.linalg.norm(sources * scale + shift - targets, axis=1) < tolerance).sum()
    is_sure = fitting >= max(MIN_CROP_MATCHES, (EXACT_AGREEMENT if exact else MIN_AGREEMENT) * len(sources))
    is_plausible = scale.min() > 1 / MAX_ZOOM and scale.max() < MAX_ZOOM
    return np.array([shift, shift + scale]) if is_sure and is_plausible else None


def _crop_by_sliding(first: Image.Image, second: Image.Image) -> np.ndarray | None:
    """For plain scenes with few keypoints. Either image may be the part: unscaled, as large as fits, or stretched."""
    fits = []
    for whole, part in ((first, second), (second, first)):
        small = np.asarray(whole.resize((SLIDE_SIDE, SLIDE_SIDE), Image.Resampling.BOX), np.float32)
        unscaled = np.divide(part.size, whole.size)
        for extent in (unscaled, unscaled / unscaled.max(), np.ones(2)):
            size = (extent * SLIDE_SIDE).round().astype(int)
            if size.max() > SLIDE_SIDE or size.min() < SLIDE_SIDE / MAX_ZOOM:
                continue
            piece = np.asarray(part.resize(tuple(size), Image.Resampling.BOX), np.float32)
            if not np.ptp(piece, axis=(0, 1)).any():  # OpenCV lets one flat color fit anywhere
                continue
            scores = cv2.matchTemplate(blur(small, SLIDE_SIGMA), blur(piece, SLIDE_SIGMA), cv2.TM_CCOEFF_NORMED)
            _, score, _, place = cv2.minMaxLoc(scores)
            corners = np.array([(0, 0), extent]) + np.divide(place, SLIDE_SIDE)
            fits.append((score, corners if whole is first else inverted(corners)))
    score, corners = max(fits, key=lambda fit: fit[0], default=(0, None))
    return corners if score > MIN_CORRELATION else None


def inverted(corners: np.ndarray) -> np.ndarray:
    """From the corners of one image in another, those of the other in the one."""
    return (np.array([(0, 0), (1, 1)]) - corners[0]) / np.ptp(corners, axis=0)


def size_of(image: np.ndarray) -> tuple[int, int]:
    """Width and height."""
    return image.shape[1], image.shape[0]


def in_pixels(homography: np.ndarray, source: tuple[int, int], target: tuple[int, int]) -> np.ndarray:
    """A homography in fractions, for images of these sizes."""
    return _from_fractions(target) @ homography @ np.linalg.inv(_from_fractions(source))


def blur(values: np.ndarray, sigma: float) -> np.ndarray:
    """Gaussian. A wide one is done at a lower resolution."""
    step = int(sigma // 3)
    if step < 2:
        return cv2.GaussianBlur(values, (0, 0), sigma)
    small_size = [int(np.ceil(side / step)) for side in size_of(values)]
    small = cv2.resize(values, small_size, interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), sigma / step), size_of(values))


def grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image.clip(0, 255).astype(np.uint8), cv2.COLOR_RGB2GRAY)


def detail_of(channel: np.ndarray) -> np.ndarray:
    """(H, W): the strength of edges and texture around each pixel."""
    smooth = blur(channel.astype(np.float32), 1)
    return blur(np.abs(smooth - blur(smooth, 2)), 3)


def flow_between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(H, W, 2): where each pixel of `first` is in `second`, from its own place."""
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    finder.setPatchStride(4)
    finder.setGradientDescentIterations(16)
    finder.setVariationalRefinementIterations(2)
    return finder.calc(grey(first), grey(second), None)


def warped(image: np.ndarray, flow: np.ndarray) -> np.ndarray:
    return cv2.remap(image, _pixel_grid(flow) + flow, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _from_fractions(size: tuple[int, int]) -> np.ndarray:
    """OpenCV counts from the middle of the first pixel, and fractions count from its corner."""
    width, height = size
    return np.array([[width, 0, -0.5], [0, height, -0.5], [0, 0, 1]])


def _pixel_grid(image: np.ndarray) -> np.ndarray:
    width, height = size_of(image)
    return np.dstack(np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)))


def _working_copy(photo: Image.Image, area: int = AREA) -> np.ndarray:
    scale = (area / (photo.width * photo.height)) ** 0.5
    width, height = (int(np.clip(side * scale, SHORTEST_SIDE, LONGEST_SIDE)) for side in photo.size)
    return np.asarray(photo.resize((width, height), Image.Resampling.LANCZOS))


def _thumbnail(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, None, fx=1 / THUMBNAIL, fy=1 / THUMBNAIL, interpolation=cv2.INTER_AREA)


def _camera_move(first: np.ndarray, second: np.ndarray) -> Camera:
    """Keypoints propose moves, and the whole image chooses. Keypoints alone would follow a thing that moved."""
    sources, targets = _matched_keypoints(first, second)
    identity, tolerance = np.eye(3), MATCH_TOLERANCE / AREA**0.5
    if len(sources) < MIN_MATCHES:
        return Camera(identity, 0, 0.0, still=False)

    def agreeing(homography: np.ndarray, tolerance: float = tolerance) -> int:
        errors = np.linalg.norm(cv2.perspectiveTransform(sources[None], homography)[0] - targets, axis=1)
        count = int((errors < tolerance).sum())
        return count if count >= max(MIN_MATCHES, MIN_AGREEMENT * len(sources)) else 0

    proposals = [cv2.findHomography(sources, targets, cv2.USAC_MAGSAC, tolerance)[0]]
    affine = cv2.estimateAffine2D(sources, targets, ransacReprojThreshold=tolerance)[0]
    if affine is not None:  # where the keypoints lie close together, a homography goes wild far from them
        proposals.append(np.vstack([affine, [0, 0, 1]]))
    moves = [move for move in proposals if move is not None and _is_plausible(move, first, second) and agreeing(move)]
    thumbnails = _thumbnail(first), _thumbnail(second)
    best = min([identity, *moves], key=lambda move: _mismatch(*thumbnails, move))
    matches = agreeing(best)
    still = matches > 0 and agreeing(identity, STILL) > MOST * matches
    return Camera(best, matches, matches / len(sources), still)


def _matched_keypoints(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two arrays (N, 2), in fractions of each image."""
    sift = cv2.SIFT.create(MAX_KEYPOINTS, contrastThreshold=0.02)
    points, descriptors = sift.detectAndCompute(grey(first), None)
    other_points, other_descriptors = sift.detectAndCompute(grey(second), None)
    # By target: many keypoints may share one, and would then agree on shrinking the image to that point.
    matches = {}
    if min(len(points), len(other_points)) >= MIN_MATCHES:
        for best, runner_up in cv2.BFMatcher().knnMatch(descriptors, other_descriptors, 2):
            if best.distance < LOWE_RATIO * runner_up.distance:
                matches[other_points[best.trainIdx].pt] = points[best.queryIdx].pt
    sources, targets = np.reshape(list(matches.values()), (-1, 2)), np.reshape(list(matches), (-1, 2))
    return (sources + 0.5) / size_of(first), (targets + 0.5) / size_of(second)


def _is_plausible(homography: np.ndarray, first: np.ndarray, second: np.ndarray) -> bool:
    """A camera neither folds nor mirrors the view, and stretches it little."""
    corners = np.array([[[0, 0], [1, 0], [1, 1], [0, 1]]], np.float32)
    outline = cv2.perspectiveTransform(corners, homography)[0]
    zoom = cv2.contourArea(outline, oriented=True)
    if not cv2.isContourConvex(outline) or not 1 / MAX_ZOOM < zoom < MAX_ZOOM:
        return False
    top_left, top_right, bottom_right, bottom_left = outline
    across = top_right - top_left + bottom_right - bottom_left
    down = bottom_left - top_left + bottom_right - top_right
    axes = np.column_stack([across, down])
    # A crop keeps shapes in pixels. A copy that was resized to another shape keeps them in fractions.
    axes_in_pixels = np.diag(size_of(second)) @ axes / size_of(first)
    return bool(min(np.linalg.cond(axes), np.linalg.cond(axes_in_pixels)) < MAX_STRETCH)


def _mismatch(first: np.ndarray, second: np.ndarray, homography: np.ndarray) -> float:
    """From 0 to 1: how much of two thumbnails differs under this move, whatever their light."""
    there = cv2.perspectiveTransform(_pixel_grid(first), in_pixels(homography, size_of(first), size_of(second)))
    shared = cv2.inRange(there, (-1, -1), size_of(second)) > 0
    moved = cv2.remap(second, there, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    difference = (first.astype(np.float32) - moved) * shared[..., None]
    difference -= blur(difference, LIGHT_SIGMA / THUMBNAIL / 2)
    costs = np.minimum(np.abs(difference).mean(-1) / MISMATCH, 1)
    return float(np.where(shared, costs, UNSHARED_COST).mean())


def _in_light_of(target: np.ndarray, image: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """A tone curve for each channel, then a gain that varies slowly. Pixels that disagree weigh little in both."""
    wanted, given = _thumbnail(target), _thumbnail(image)
    inside = _thumbnail(shared.astype(np.float32)) > 0.99

    def weights_for(relit: np.ndarray) -> np.ndarray:
        error = np.abs(relit - wanted).mean(-1)
        usual = 2 + 2 * np.median(error[inside]) if inside.any() else 1
        return inside / (1 + (error / usual) ** 4) + np.float32(1e-4)

    # Exposure alone comes first, and the curves stay near it. Free, they would paint a large new thing away.
    ratios = (wanted + 5.0) / (given + 5.0)
    exposure = np.median(ratios[inside], 0) if inside.any() else np.ones(3)
    gain, weights = np.ones_like(wanted), weights_for(given * exposure)
    for _ in range(4):
        channels = [_tone_curve(given[..., k], wanted[..., k], gain[..., k], weights, exposure[k]) for k in range(3)]
        curves = np.dstack(channels).astype(np.float32)  # (1, 256, 3)
        curved = cv2.LUT(given, curves)
        # The offset keeps the ratio of two dark places near 1.
        wanted_light = blur(weights[..., None] * (wanted + 20), LIGHT_SIGMA / THUMBNAIL)
        curved_light = blur(weights[..., None] * (curved + 20), LIGHT_SIGMA / THUMBNAIL)
        gain = (wanted_light / np.maximum(curved_light, 1e-6)).clip(*GAIN_LIMITS)
        weights = weights_for(curved * gain)
    return (cv2.LUT(image, curves) * cv2.resize(gain, size_of(image))).clip(0, 255)


def _tone_curve(
    given: np.ndarray, wanted: np.ndarray, gain: np.ndarray, weights: np.ndarray, exposure: float
) -> np.ndarray:
    """(256,): the parabola for which gain * curve[given] is nearest to `wanted`, by weighted least squares."""
    powers = np.linspace(0, 1, 256)[:, None] ** np.arange(3)  # (256, 3)
    terms = powers[given.ravel()] * gain.reshape(-1, 1)
    weighted = terms.T * weights.ravel()
    prior, straight = CURVE_PRIOR * powers.T @ powers, np.array([0, 255 * exposure, 0])
    return powers @ np.linalg.solve(weighted @ terms + prior, weighted @ wanted.ravel() + prior @ straight)


def _smooth_flow(target: np.ndarray, image: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """Flow that is too smooth to follow one object, taken from the places where it explains the pixels."""
    flow = flow_between(target, image)
    detail = detail_of(grey(target))
    residual = blur(np.abs(warped(image, flow) - target).mean(-1), 3)
    explained = (detail / (detail + residual + 1)) ** 3

    rows, columns = (np.linspace(-1, 1, side, dtype=np.float32) ** 2 for side in shared.shape)
    allowed_bend = BEND + (EDGE_BEND - BEND) * np.maximum.outer(rows, columns)
    short = 1 / (1 + (np.square(flow).sum(-1) / allowed_bend**2) ** 3)

    weights = confidence = (shared * short * explained + 1e-6)[..., None].astype(np.float32)
    for _ in range(3):
        smooth = blur(flow * weights, FLOW_SIGMA) / (blur(weights, FLOW_SIGMA)[..., None] + 1e-4)
        weights = confidence / (1 + np.square(flow - smooth).sum(-1, keepdims=True) / 4) ** 2
    return smooth


def _equally_sharp(first: np.ndarray, second: np.ndarray, shared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Softens the sharper photo. Brightness and color are done apart, because JPEG keeps less of color."""
    photos = [cv2.cvtColor(image.astype(np.float32), cv2.COLOR_RGB2YCrCb) for image in (first, second)]
    for k in range(3):
        details = [detail_of(photo[..., k])[::4, ::4] + 0.02 for photo in photos]
        common = np.minimum(*details) * shared[::4, ::4]
        edges = common >= np.percentile(common, 90)  # in both photos, so that a new thing is not taken for sharpness
        sharper = int(np.median(details[1][edges] / details[0][edges]) > 1)
        original, detail = photos[sharper][..., k].copy(), details[sharper]
        for sigma in SOFTENINGS:
            if np.median(detail[edges] / details[1 - sharper][edges]) < SHARPER:
                break
            photos[sharper][..., k] = blur(original, sigma)
            detail = detail_of(photos[sharper][..., k])[::4, ::4] + 0.02
    first, second = (cv2.cvtColor(photo, cv2.COLOR_YCrCb2RGB).clip(0, 255) for photo in photos)
    return first, second
