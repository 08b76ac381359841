"""The former names of small_backbone.py."""

from cortex.encoders.small_backbone import CHANNELS, GRID, STRIDE
from cortex.encoders.small_backbone import SmallBackbone as Imitator
from cortex.encoders.small_backbone import SmallCnn as ImitatorNet

__all__ = ["CHANNELS", "GRID", "STRIDE", "Imitator", "ImitatorNet"]
