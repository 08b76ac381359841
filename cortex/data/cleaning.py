"""What a file holds around a caption that is no part of it: a decoder's markers, reasoning, and damaged characters."""

from __future__ import annotations

import re

_TOKENS = "start|end|sos|eos|bos|pad|null|s|answer|endoftext|end_of_turn|eot|im_end|im_start"
EXTRAS = {
    "reasoning blocks": re.compile(
        r"^.*?</(?:think|thinking|reasoning|thought)>|<(?:think|thinking|reasoning|thought)>.*", re.I | re.S
    ),
    "markers such as <start>": re.compile(
        rf"</?(?:{_TOKENS})>|<\|\w{{1,30}}\|>|\[(?:cls|sep|pad|bos|eos|sos|start|end)\]|\b(?:start|end)seq\b", re.I
    ),
    "terminal colors and NULs": re.compile(r"\x1b\[[\d;]*m|\x00"),
}


def clean_caption(caption: str, removed: set[str]) -> str:
    """Adds the names of whatever EXTRAS it took out to `removed`."""
    if "<" in caption or "[" in caption or "seq" in caption or "\x00" in caption:
        for name, pattern in EXTRAS.items():
            if pattern.search(caption):
                caption = " ".join(pattern.sub(" ", caption).split())
                removed.add(name)
    return repaired(caption).replace("\xa0", " ")


def repaired(text: str) -> str:
    """With composed accents, no half characters, and UTF-8 restored where it was read as something else."""
    if text.isascii():
        return text
    import ftfy

    unchanged = ("unescape_html", "uncurl_quotes", "fix_character_width", "fix_latin_ligatures", "fix_line_breaks")
    return ftfy.fix_text(text, **dict.fromkeys(unchanged, False))  # type: ignore[arg-type]
