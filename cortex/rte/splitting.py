"""From a VLM's answer, with its lists, Markdown and chatter, to plain sentences."""

from __future__ import annotations

import re

MAX_SENTENCES = 40
MAX_CHARACTERS = 20_000

_MARKER = re.compile(r"^\s*(?:[-*+•–>]\s+|\(?\d{1,2}[.):](?:\s+|$)|\(?[a-z]\)\s+)+")  # noqa: RUF001
_INLINE_NUMBER = re.compile(r"(?<=[.!?:])\s+(?=\d{1,2}[.)]\s+\S)")
_BOUNDARY = re.compile(r"""(?:(?<=[.!?])|(?<=[.!?]["')]))\s+(?=\S)""")
_ABBREVIATION = re.compile(r"\b(?:e\.g|i\.e|vs|approx|mr|mrs|dr|st|fig)\.$", re.IGNORECASE)
_CHATTER = re.compile(
    r"(?:sure|certainly|of course|okay|ok|absolutely)\b[,.!]"
    r"|(?:here(?: is|'s| are)|below (?:is|are)) .*\b(?:descriptions?|analysis|sentences|list|breakdown)\b"
    r"|let me know\b|i hope\b|feel free\b|would you like\b",
    re.IGNORECASE,
)


def split_sentences(answer: str) -> list[str]:
    """In order, without repeats. An empty answer gives no sentences."""
    answer = re.sub(r"<think>.*?(?:</think>|$)", "", answer[:MAX_CHARACTERS], flags=re.DOTALL)
    sentences: dict[str, str] = {}
    for line in _lines(answer):
        for sentence in _split_line(line):
            if re.search(r"[^\W\d_]", sentence) and not sentence.endswith(":") and not _CHATTER.match(sentence):
                sentences.setdefault(re.sub(r"\W+", " ", sentence.lower()).strip(), sentence)
    keys = list(sentences)
    if len(keys) > 1 and sentences[keys[-1]][-1].isalnum() and any(key.startswith(keys[-1]) for key in keys[:-1]):
        keys.pop()  # a loop that the token limit cut off
    return [sentences[key] for key in keys[:MAX_SENTENCES]]


def split_text(text: str) -> list[str]:
    """A user's running text. Every sentence is kept, also a repeated one: two alike may be about two things."""
    lines = _lines(text, join_lower_case=bool(re.search(r"[.!?]", text)))
    return [sentence for line in lines for sentence in _split_line(line)]


def _lines(answer: str, join_lower_case: bool = True) -> list[str]:
    """Plain lines. Wrapped ones are joined, and the items under a short title are given that title."""
    lines: list[str] = []
    title, title_indent = "", 0
    for raw in _INLINE_NUMBER.sub("\n", answer).splitlines():
        if re.match(r"\s*(?:#|```|[-=*_|: ]*$)", raw):
            title = title if not raw.strip() else ""
            continue
        unmarked = _MARKER.sub("", raw.replace("**", "").replace("__", ""))
        text, indent = " ".join(re.sub(r"[*`|]", "", unmarked).split()), len(raw) - len(raw.lstrip())
        listed = bool(_MARKER.match(raw.replace("**", "")))
        whole_line_bold = bool(re.fullmatch(r"\*\*[^*.]+\*\*:?", _MARKER.sub("", raw).strip()))
        if (text.endswith(":") or whole_line_bold) and len(text.split()) <= 5:
            title, title_indent = text.rstrip(":") if listed else "", indent
        elif join_lower_case and lines and not listed and text[:1].islower() and lines[-1][-1:] not in ".!?:":
            lines[-1] += f" {text}"
        elif text:
            lines.append(f"{title}: {text}" if title and indent > title_indent else text)
    return lines


def _split_line(line: str) -> list[str]:
    sentences: list[str] = []
    for part in _BOUNDARY.split(line):
        if sentences and _ABBREVIATION.search(sentences[-1]):
            sentences[-1] += f" {part}"
        else:
            sentences.append(part)
    return sentences
