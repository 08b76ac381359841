"""What a file holds around a caption that is no part of it: a decoder's markers, reasoning, and damaged characters."""

from __future__ import annotations

import re

_TOKENS = "start|end|sos|eos|bos|pad|null|s|answer|endoftext|end_of_turn|eot|im_end|im_start"
_THINK = "(?:think|thinking|reasoning|thought)"
_OPENS_REASONING = rf"<{_THINK}>|\[THINK\]|\u25c1think\u25b7"  # most models; Mistral's; Kimi's
_CLOSES_REASONING = rf"</{_THINK}>|\[/THINK\]|\u25c1/think\u25b7"
# The opening tag is often in the prompt, and an answer that was cut off has no closing tag.
REASONING = re.compile(rf"\A.*(?:{_CLOSES_REASONING})|(?:{_OPENS_REASONING}).*", re.IGNORECASE | re.DOTALL)
MARKERS = re.compile(
    rf"</?(?:{_TOKENS})>|<\|\w{{1,30}}\|>|\[(?:cls|sep|pad|bos|eos|sos|start|end)\]|\b(?:start|end)seq\b", re.IGNORECASE
)
TERMINAL_CODES = re.compile(r"\x1b\[[\d;?]*[A-Za-z]|\x00")
EXTRAS = {"reasoning blocks": REASONING, "markers such as <start>": MARKERS, "terminal colors and NULs": TERMINAL_CODES}
_MAY_HAVE_EXTRAS = re.compile("[<[\x00\u25c1]|seq")


def clean_caption(caption: str, removed: set[str]) -> str:
    """Adds the names of whatever EXTRAS it took out to `removed`."""
    if _MAY_HAVE_EXTRAS.search(caption):
        for name, pattern in EXTRAS.items():
            if pattern.search(caption):
                caption = " ".join(pattern.sub(" ", caption).split())
                removed.add(name)
    return repaired(caption).replace("\xa0", " ")


def without_reasoning(answer: str) -> str:
    """A model's answer without its reasoning and its markers. Its lines are kept."""
    return MARKERS.sub("", REASONING.sub("", answer)).strip()


def repaired(text: str) -> str:
    """With composed accents, no half characters, and UTF-8 restored where it was read as something else."""
    if text.isascii():
        return text
    import ftfy

    unchanged = ("unescape_html", "uncurl_quotes", "fix_character_width", "fix_latin_ligatures", "fix_line_breaks")
    return ftfy.fix_text(text, **dict.fromkeys(unchanged, False))  # type: ignore[arg-type]
