"""A small ray tracer for CLEVR's three shapes, compiled by numba.

Vectors are plain tuples, which numba keeps in registers. Rays meet sharp shapes first, then step
along a distance field to the rounded surface. Object pixels share one fixed sample pattern, so there
is no grain; the ground takes one sample a pixel and is blurred. Formulas stand in for bounce light.
"""

from __future__ import annotations

import math

import numpy as np

from cortex.clevr.graph import Vector
from cortex.errors import require

njit = require("numba", "train", "Rendering").njit

# Columns of the (objects, 14) table.
X, Y, RADIUS, COS, SIN, SHAPE, METAL, RED, GREEN, BLUE, BEVEL, GLOSS, BOUNCE, VELVET = range(14)
CUBE, SPHERE, CYLINDER = range(3)
# The (lamps, 5, 3) table holds these vectors; the two edges span the lamp's square.
CENTRE, AXIS, EDGE_U, EDGE_V, INTENSITY = range(5)

FAR = 1e9
GROUND_ALBEDO = 0.8
# The backdrop rises along this direction, through these (distance, height) knots.
WALL_X, WALL_Y = -0.902, 0.431
WALL_AT = np.array([-9.5, 6.0, 8.0, 11.0, 13.6, 15.0, 16.0, 18.0])
WALL_HEIGHT = np.array([0.0, 0.0, 0.1, 0.5, 1.3, 2.9, 5.6, 23.0])
WALL_SLOPE = np.diff(WALL_HEIGHT) / np.diff(WALL_AT)
WALL_SMOOTH_SLOPE = np.array([0.0, 0.0, 0.08, 0.2, 0.6, 1.8, 4.5, 9.0])

# The helpers allocate nothing, and counting references to their array arguments would cost a third of the time.
compiled = njit(fastmath=True, error_model="numpy", _nrt=False, forceinline=True)


@compiled
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled
def scale(a: Vector, k: float) -> Vector:
    return a[0] * k, a[1] * k, a[2] * k


@compiled
def along(a: Vector, b: Vector, k: float) -> Vector:
    return a[0] + k * b[0], a[1] + k * b[1], a[2] + k * b[2]


@compiled
def times(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@compiled
def unit(a: Vector) -> Vector:
    return scale(a, 1.0 / math.sqrt(dot(a, a) + 1e-18))


@compiled
def turn(a: Vector, cos: float, sin: float) -> Vector:
    return cos * a[0] - sin * a[1], sin * a[0] + cos * a[1], a[2]


@compiled
def slab(origin: float, direction: float, radius: float) -> tuple[float, float]:
    inverse = 1.0 / (direction if abs(direction) > 1e-9 else 1e-9)
    middle, half = -origin * inverse, abs(radius * inverse)
    return middle - half, middle + half


@compiled
def sharp_span(o: Vector, d: Vector, shape: float, radius: float) -> tuple[float, float]:
    """Where a ray, in the object's frame, enters and leaves the unrounded shape."""
    if shape == CUBE:
        (x0, x1), (y0, y1) = slab(o[0], d[0], radius), slab(o[1], d[1], radius)
        enter, leave = max(x0, y0), min(x1, y1)
    else:
        z = 1.0 if shape == SPHERE else 0.0
        a = d[0] * d[0] + d[1] * d[1] + z * d[2] * d[2] + 1e-12
        b = o[0] * d[0] + o[1] * d[1] + z * o[2] * d[2]
        discriminant = b * b - a * (o[0] * o[0] + o[1] * o[1] + z * o[2] * o[2] - radius * radius)
        if discriminant < 0:
            return FAR, -FAR
        root = math.sqrt(discriminant)
        enter, leave = (-b - root) / a, (-b + root) / a
    z0, z1 = slab(o[2], d[2], radius)
    return max(enter, z0), min(leave, z1)


@compiled
def from_core(p: Vector, shape: float, core: float) -> Vector:
    """The offset of `p` from the shape shrunk by its bevel; on the surface this is along the normal."""
    if shape == SPHERE:
        return p
    z = p[2] - min(max(p[2], -core), core)
    if shape == CUBE:
        return p[0] - min(max(p[0], -core), core), p[1] - min(max(p[1], -core), core), z
    outside = max(0.0, 1.0 - core / math.sqrt(p[0] * p[0] + p[1] * p[1] + 1e-18))
    return p[0] * outside, p[1] * outside, z


@compiled
def passes_near(objects: np.ndarray, i: int, origin: Vector, direction: Vector) -> bool:
    radius = objects[i, RADIUS]
    to_centre = (objects[i, X] - origin[0], objects[i, Y] - origin[1], radius - origin[2])
    reach = dot(to_centre, direction)
    return bool(dot(to_centre, to_centre) - reach * reach < 2.7 * radius * radius and reach > -radius)


@compiled
def local_ray(objects: np.ndarray, i: int, origin: Vector, direction: Vector) -> tuple[Vector, Vector]:
    offset = (origin[0] - objects[i, X], origin[1] - objects[i, Y], origin[2] - objects[i, RADIUS])
    return turn(offset, objects[i, COS], -objects[i, SIN]), turn(direction, objects[i, COS], -objects[i, SIN])


@compiled
def hit_object(objects: np.ndarray, origin: Vector, direction: Vector, skip: int) -> tuple[int, float, Vector]:
    """The nearest object on a ray (or -1), its distance and its normal."""
    nearest, distance, normal = -1, FAR, (0.0, 0.0, 1.0)
    for i in range(len(objects)):
        if i == skip or not passes_near(objects, i, origin, direction):
            continue
        o, d = local_ray(objects, i, origin, direction)
        shape, radius, bevel = objects[i, SHAPE], objects[i, RADIUS], objects[i, BEVEL]
        t, leave = sharp_span(o, d, shape, radius)
        for _ in range(12):
            if t < 0 or t > leave or t > distance:
                break
            offset = from_core(along(o, d, t), shape, radius - bevel)
            gap = math.sqrt(dot(offset, offset)) - bevel
            if gap < 1.5e-3:
                nearest, distance, normal = i, t, turn(unit(offset), objects[i, COS], objects[i, SIN])
                break
            t += gap
    return nearest, distance, normal


@compiled
def hit_ground(origin: Vector, direction: Vector) -> tuple[float, Vector]:
    start, rate = origin[0] * WALL_X + origin[1] * WALL_Y, direction[0] * WALL_X + direction[1] * WALL_Y
    for k in range(len(WALL_SLOPE)):
        approach = WALL_SLOPE[k] * rate - direction[2]
        if approach > 1e-9:
            t = (origin[2] - WALL_HEIGHT[k] - WALL_SLOPE[k] * (start - WALL_AT[k])) / approach
            part = (start + t * rate - WALL_AT[k]) / (WALL_AT[k + 1] - WALL_AT[k])
            if 0 < t < 60 and 0 <= part <= 1:
                slope = WALL_SMOOTH_SLOPE[k] * (1 - part) + WALL_SMOOTH_SLOPE[k + 1] * part
                return t, unit((-slope * WALL_X, -slope * WALL_Y, 1.0))
    return FAR, (0.0, 0.0, 1.0)


@compiled
def highlight(normal: Vector, to_eye: Vector, to_lamp: Vector, roughness: float) -> float:
    """The GGX lobe, scaled so that 1 is a white diffuse surface."""
    cos_half = dot(normal, unit(along(to_eye, to_lamp, 1.0)))
    a2 = roughness * roughness
    spread = cos_half * cos_half * (a2 - 1) + 1
    eye, lamp = max(dot(normal, to_eye), 0.0), dot(normal, to_lamp)
    masking = (eye + math.sqrt(a2 + (1 - a2) * eye * eye)) * (lamp + math.sqrt(a2 + (1 - a2) * lamp * lamp))
    return a2 / (spread * spread * masking)


@compiled
def brushed(objects: np.ndarray, i: int, p: Vector, normal: Vector, half: Vector) -> Vector:
    """The normal tilted along circular grooves, which gives a metal cylinder's cap its fan of light."""
    if objects[i, SHAPE] != CYLINDER or normal[2] < 0.99:
        return normal
    outward = unit((p[0] - objects[i, X], p[1] - objects[i, Y], 0.0))
    return unit(along(normal, outward, 0.4 * dot(half, outward)))


@compiled
def lamp_vector(lamps: np.ndarray, k: int, row: int) -> Vector:
    return lamps[k, row, 0], lamps[k, row, 1], lamps[k, row, 2]


@compiled
def direct_light(
    objects: np.ndarray, lamps: np.ndarray, p: Vector, normal: Vector, to_eye: Vector, own: int, u: float, v: float
) -> tuple[Vector, Vector]:
    """Diffuse and glossy radiance at `p` on object `own` (-1: the ground). (u, v) picks a point on each lamp."""
    diffuse, glossy = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
    for k in range(len(lamps)):
        axis, edge = lamp_vector(lamps, k, AXIS), lamp_vector(lamps, k, EDGE_U)
        point = along(along(lamp_vector(lamps, k, CENTRE), edge, u), lamp_vector(lamps, k, EDGE_V), v)
        offset = along(point, p, -1.0)
        squared = dot(offset, offset)
        to_lamp = scale(offset, 1 / math.sqrt(squared))
        power = max(dot(to_lamp, normal), 0.0) * max(dot(to_lamp, axis), 0.0) / (squared * math.pi)
        for i in range(len(objects)):
            if power > 0 and i != own and passes_near(objects, i, p, to_lamp):
                o, d = local_ray(objects, i, p, to_lamp)
                enter, leave = sharp_span(o, d, objects[i, SHAPE], objects[i, RADIUS] * 0.99)
                if enter < leave and leave > 0:
                    power = 0.0
        if power == 0:
            continue
        intensity = lamp_vector(lamps, k, INTENSITY)
        diffuse = along(diffuse, intensity, power)
        if own >= 0:
            gloss = objects[own, GLOSS]
            if objects[own, METAL]:
                sharp = 0.01 + 0.15 * math.sqrt(dot(edge, edge) / squared)
                lobe = 0.6 * highlight(normal, to_eye, to_lamp, sharp)
                tilted = brushed(objects, own, p, normal, unit(along(to_eye, to_lamp, 1.0)))
                lobe += 0.4 * highlight(tilted, to_eye, to_lamp, 0.2 * gloss)
            else:
                fresnel = 0.012 + 0.6 * (1 - max(dot(normal, to_eye), 0.0)) ** 4
                lobe = gloss * fresnel * highlight(normal, to_eye, to_lamp, 0.35)
            glossy = along(glossy, intensity, power * lobe)
    return diffuse, glossy


@compiled
def openness(objects: np.ndarray, p: Vector, normal: Vector, own: int) -> float:
    """Roughly the share of the hemisphere at `p` that other objects leave free."""
    free = 1.0
    for i in range(len(objects)):
        if i != own:
            offset = (objects[i, X] - p[0], objects[i, Y] - p[1], objects[i, RADIUS] - p[2])
            squared = dot(offset, offset)
            free *= 1 - min(0.9, max(dot(offset, normal), 0.0) * objects[i, RADIUS] ** 2 / (squared * squared**0.5))
    return free


@compiled
def ground_radiance(
    objects: np.ndarray, lamps: np.ndarray, origin: Vector, direction: Vector, u: float, v: float
) -> Vector:
    t, normal = hit_ground(origin, direction)
    if t == FAR:
        return 0.0, 0.0, 0.0
    p = along(origin, direction, t)
    diffuse, _ = direct_light(objects, lamps, p, normal, direction, -1, u, v)
    for i in range(len(objects)):
        near = objects[i, RADIUS] ** 2 / ((objects[i, X] - p[0]) ** 2 + (objects[i, Y] - p[1]) ** 2 + 1e-6)
        bleed = 0.05 * objects[i, BOUNCE] * min(near, 1.0)
        diffuse = along(diffuse, (objects[i, RED], objects[i, GREEN], objects[i, BLUE]), bleed)
    return scale(along(diffuse, (1.0, 1.0, 1.0), 0.012 + 0.04 * (1 - normal[2])), GROUND_ALBEDO)


@compiled
def radiance(
    objects: np.ndarray, lamps: np.ndarray, floor: float, origin: Vector, direction: Vector, u: float, v: float
) -> tuple[int, Vector]:
    """The first object on a ray and the light that comes back. `floor` is the ground's typical radiance."""
    first, own, total, weight = -1, -1, (0.0, 0.0, 0.0), (1.0, 1.0, 1.0)
    for bounce in range(3):
        own, t, normal = hit_object(objects, origin, direction, own)
        if own < 0 or origin[2] + t * direction[2] < 0:
            if bounce > 0:
                total = along(total, times(weight, ground_radiance(objects, lamps, origin, direction, u, v)), 1.0)
            break
        if bounce == 0:
            first = own
        origin = along(origin, direction, t)
        color = (objects[own, RED], objects[own, GREEN], objects[own, BLUE])
        diffuse, glossy = direct_light(objects, lamps, origin, normal, scale(direction, -1.0), own, u, v)
        if not objects[own, METAL]:
            height = origin[2] / (2 * objects[own, RADIUS])
            ambient = floor * objects[own, BOUNCE] * (0.55 * (1 - normal[2]) * (0.8 + 0.2 * height) + 0.1)
            lit = along(diffuse, (1.0, 1.0, 1.0), ambient * openness(objects, origin, normal, own))
            sheen = objects[own, VELVET] * (1 + dot(direction, normal)) ** 2
            lit = along(lit, (floor, floor, floor), sheen)
            total = along(total, times(weight, along(times(color, lit), glossy, 1.0)), 1.0)
            break
        weight = times(weight, color)
        direction = along(direction, normal, -2 * dot(direction, normal))
        # Most of the rough lobe is a blur of ground and black sky; the rest follows the mirror ray.
        toward_wall = direction[0] * WALL_X + direction[1] * WALL_Y
        blur = 0.25 * floor * min(max(0.42 - 0.9 * direction[2] + 0.3 * max(toward_wall, 0.0), 0.08), 0.85)
        total = along(total, times(weight, along(glossy, (1.0, 1.0, 1.0), blur)), 1.0)
        weight = scale(weight, 0.75)
    return first, total


@compiled
def camera_ray(camera: Vector, lens: Vector, x: float, y: float) -> Vector:
    """The ray through pixel (x, y). `lens` is the focal length and the x and y of the camera's axis, in pixels."""
    forward = unit(scale(camera, -1.0))
    right = unit((forward[1], -forward[0], 0.0))
    up = (right[1] * forward[2], -right[0] * forward[2], right[0] * forward[1] - right[1] * forward[0])
    return unit(along(along(scale(forward, lens[0]), right, x - lens[1]), up, lens[2] - y))


@njit(fastmath=True, error_model="numpy", cache=True)
def object_ids(objects: np.ndarray, camera: Vector, lens: Vector, width: int, height: int) -> np.ndarray:
    """(height, width): the object at each pixel's centre, or -1."""
    ids = np.empty((height, width), np.int8)
    for row in range(height):
        for col in range(width):
            direction = camera_ray(camera, lens, col + 0.5, row + 0.5)
            ids[row, col] = hit_object(objects, camera, direction, -1)[0]
    return ids


@njit(fastmath=True, error_model="numpy", cache=True)
def trace(
    objects: np.ndarray,
    lamps: np.ndarray,
    camera: Vector,
    lens: Vector,
    ids: np.ndarray,
    pattern: np.ndarray,
    crisp: bool,
) -> np.ndarray:
    """(height, width, 3) linear radiance. `pattern` is (samples, 4): a pixel offset and a lamp offset.

    The ground's blur draws a dark line round each object's foot. `crisp` samples the ground there instead.
    """
    height, width = ids.shape
    lit, _ = direct_light(objects[:0], lamps, (0.0, 0.0, 0.0), (0.0, 0.0, 1.0), (0.0, 0.0, 1.0), -1, 0.0, 0.0)
    floor = GROUND_ALBEDO * lit[1]

    ground = np.empty((height + 2, width + 2, 3), np.float32)
    for row in range(height + 2):
        for col in range(width + 2):
            direction = camera_ray(camera, lens, col - 0.5, row - 0.5)
            u, v = (col % 3 - 1) / 3, ((row + col) % 3 - 1) / 3
            ground[row, col, 0], ground[row, col, 1], ground[row, col, 2] = ground_radiance(
                objects, lamps, camera, direction, u, v
            )

    image = np.empty((height, width, 3), np.float32)
    for row in range(height):
        for col in range(width):
            color, near_object = (0.0, 0.0, 0.0), False
            for r in range(row, row + 3):
                for c in range(col, col + 3):
                    color = along(color, (ground[r, c, 0], ground[r, c, 1], ground[r, c, 2]), 1 / 9)
                    near_object |= ids[min(max(r - 1, 0), height - 1), min(max(c - 1, 0), width - 1)] >= 0
            if near_object:
                behind, color = color, (0.0, 0.0, 0.0)
                for s in range(len(pattern)):
                    direction = camera_ray(camera, lens, col + 0.5 + pattern[s, 0], row + 0.5 + pattern[s, 1])
                    first, light = radiance(objects, lamps, floor, camera, direction, pattern[s, 2], pattern[s, 3])
                    if first < 0 and crisp:
                        behind = ground_radiance(objects, lamps, camera, direction, pattern[s, 2], pattern[s, 3])
                    light = (min(light[0], 2.0), min(light[1], 2.0), min(light[2], 2.0))
                    color = along(color, light if first >= 0 else behind, 1 / len(pattern))
            image[row, col, 0], image[row, col, 1], image[row, col, 2] = color
    return image
