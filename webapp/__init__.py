"""The Gradio app. It shows what the `cortex` library computes. Only `PairViewer` is public."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from webapp.pair_viewer import PairViewer

__all__ = ["PairViewer"]


def __getattr__(name: str) -> Any:
    """Gradio takes seconds to import, and the commands that use other parts of this package need none of it."""
    if name != "PairViewer":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from webapp.pair_viewer import PairViewer

    return PairViewer
