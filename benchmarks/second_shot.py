"""Stand-ins for taking the same photo again by hand."""

import io

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image


def second_shot(image: Image.Image, seed: int) -> Image.Image:
    """Corners move by up to 4%, a smooth warp of about 1% stands for parallax; then light, noise and JPEG 80."""
    random = np.random.default_rng(seed)
    size = image.height, image.width

    def field(values: np.ndarray, mode: str) -> torch.Tensor:
        return F.interpolate(torch.tensor(values)[None].float(), size, mode=mode, align_corners=True)[0]

    corners = np.array([[[-1, 1], [-1, 1]], [[-1, -1], [1, 1]]]) * (1 - random.uniform(0, 0.08, (2, 2, 2)))
    grid = field(corners, "bilinear") + field(random.uniform(-0.02, 0.02, (2, 4, 5)), "bicubic")
    pixels = torch.tensor(np.array(image.convert("RGB"))).permute(2, 0, 1)[None] / 255
    pixels = F.grid_sample(pixels, grid.permute(1, 2, 0)[None], "bicubic", "border", align_corners=True)[0]
    light = field(random.uniform(0.85, 1.1, (1, 3, 3)) * random.uniform(0.96, 1.04, (3, 1, 1)), "bilinear")
    shot = (pixels.clamp(0, 1) ** random.uniform(0.85, 1.15) * light).permute(1, 2, 0).numpy()
    shot = (shot + random.normal(0, 0.008, shot.shape)).clip(0, 1)
    return as_jpeg(Image.fromarray((255 * shot).round().astype("uint8")), quality=80)


def careless_shot(image: Image.Image, seed: int) -> Image.Image:
    """Another: a turn, a zoom, a lens's bulge and dark corners, a tint, soft focus, a smaller size, JPEG 65."""
    random = np.random.default_rng(seed)
    width, height = image.size
    angle = np.radians(random.uniform(-4, 4))
    x, y = np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height) * height / width)
    radius = x**2 + y**2
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * random.uniform(0.88, 0.94)
    places = (np.dstack([x, y]) * (1 + random.uniform(-0.025, 0.025) * radius)[..., None]) @ turn
    places = ((places + random.uniform(-0.02, 0.02, 2)) * (width - 1) / 2 + [width / 2, height / 2]).astype(np.float32)
    shot = cv2.remap(np.array(image.convert("RGB")), places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    light = random.uniform(0.7, 1.05) * random.uniform(0.9, 1.1, 3) * (1 - 0.12 * radius)[..., None]
    shot = cv2.GaussianBlur(shot * light, (0, 0), random.uniform(0.3, 1) * width / 800)
    smaller = Image.fromarray(shot.clip(0, 255).astype("uint8")).resize((width * 4 // 5, height * 4 // 5))
    return as_jpeg(smaller, quality=65)


def as_jpeg(image: Image.Image, quality: int = 75) -> Image.Image:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return Image.open(buffer).convert("RGB")
