"""CORTEX, a workbench for change captioning: two images in, one sentence on what changed out.

The names in `__all__` are the public API. Every module below this one is internal.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from cortex.errors import CortexError

if TYPE_CHECKING:
    from cortex.api import Comparison, compare

__all__ = ["Comparison", "CortexError", "__version__", "compare"]
__version__ = "0.4.0"


def __getattr__(name: str) -> Any:
    # NumPy and Pillow load on first use, which keeps `cortex --help` quick.
    if name not in __all__:
        raise AttributeError(f"module 'cortex' has no attribute {name!r}")
    from cortex import api

    return getattr(api, name)
