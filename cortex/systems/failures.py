"""Puts the failure of a model, or of a user's function, into words."""

from __future__ import annotations

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cortex.encoders.batches import OUT_OF_MEMORY, is_out_of_memory
from cortex.errors import CortexError

MAX_TEXT = 400  # characters of an exception's own message
PACKAGE = str(Path(__file__).parent.parent)


@contextmanager
def failures_in_words(user_code: bool = False, prefix: str = "") -> Iterator[None]:
    """Every failure leaves the block as a CortexError. `user_code` means that it runs the user's own code."""
    try:
        yield
    except CortexError:
        raise
    except (Exception, SystemExit) as error:
        raise CortexError(prefix + _cause_of(error, user_code)) from error


def _cause_of(error: BaseException, user_code: bool) -> str:
    """For a person. In their own code, the line helps them; in ours, the log helps us."""
    kind = type(error).__name__
    text = " ".join(str(getattr(error, "message", error)).split())[:MAX_TEXT]
    if is_out_of_memory(error):
        return f"{OUT_OF_MEMORY} {text}"
    if kind == "Error" and type(error).__module__.startswith("gradio"):  # ZeroGPU's quota and queue
        return text
    if user_code:
        return f"{kind}: {text}{_line_in_their_code(error)}"
    logging.getLogger(__name__).error("A system failed", exc_info=error)
    return f"{kind}: {text}"


def _line_in_their_code(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    not_ours = [frame for frame in frames if not frame.filename.startswith((PACKAGE, "<"))]
    theirs = [frame for frame in not_ours if "-packages" not in frame.filename] or not_ours
    return f" ({Path(theirs[-1].filename).name}, line {theirs[-1].lineno})" if theirs else ""
