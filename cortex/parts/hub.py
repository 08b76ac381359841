"""Plain messages for what goes wrong when a model comes from the Hugging Face Hub."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from cortex.errors import CortexError

HUB_ID = r"\w[\w.-]*/\w[\w.-]*"


@contextmanager
def hub_errors(model: str, action: str = "loaded") -> Iterator[None]:
    try:
        yield
    except CortexError:
        raise
    except Exception as error:  # the Hub's client and transformers share no base class
        if type(error).__name__ == "OutOfMemoryError":
            raise CortexError(f"{model}: does not fit into the GPU's memory. Choose a smaller model.") from error
        reason = " ".join(str(error).split())[:300]
        raise CortexError(f"{model}: could not be {action}. {type(error).__name__}: {reason}") from error
