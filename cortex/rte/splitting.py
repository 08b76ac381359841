"""From a VLM's answer, with its lists, Markdown and chatter, to plain sentences."""

from __future__ import annotations

import re

from cortex.data.predictions.cleaning import without_reasoning

MAX_SENTENCES = 40
MAX_CHARACTERS = 20_000
MAX_TITLE_WORDS = 5
REPEATED_WORDS = 8  # fewer may be the attributes of two things that are alike

_STOPS = ".!?\u3002\uff01\uff1f"  # the last three are Chinese and Japanese, and need no space after them
MARKER = re.compile(r"^\s*(?:[-*+•–>]\s+|\(?\d{1,2}[.):](?:\s+|$)|\(?[a-z]\)\s+)+")  # noqa: RUF001
_NO_TEXT = re.compile(r"\s*(?:#|```|[-=*_|: ]*$)")  # a heading, a fence, a rule or a blank line
INLINE_NUMBER = re.compile(r"(?<=[.!?:])\s+(?=\d{1,2}[.)]\s+\S)")
_BOUNDARY = re.compile(rf"""(?:(?<=[.!?])\s+|(?<=[.!?]["')])\s+|(?<=[{_STOPS[3:]}])\s*)(?=\S)""")
_WHOLE_SENTENCES = re.compile(rf""".*(?:[.!?]["')*]*(?!\S)|[{_STOPS[3:]}\n])""", re.DOTALL)
_ABBREVIATION = re.compile(r"\b(?:e\.g|i\.e|vs|approx|mr|mrs|dr|st|fig)\.$", re.IGNORECASE)
_CHATTER = re.compile(
    r"(?:sure|certainly|of course|okay|ok|absolutely)\b[,.!]"
    r"|(?:here(?: is|'s| are)|below (?:is|are)) .*\b(?:descriptions?|analysis|sentences|list|breakdown)\b"
    r"|let me know\b|i hope\b|feel free\b|would you like\b",
    re.IGNORECASE,
)


def split_sentences(answer: str) -> list[str]:
    """In order, without repeats. An empty answer gives no sentences."""
    by_words: dict[str, str] = {}
    for line in _lines(without_reasoning(answer)[:MAX_CHARACTERS]):
        for sentence in filter(_says_something, _split_line(line)):
            words = re.sub(r"\W+", " ", sentence.lower()).strip()
            by_words.setdefault(words, sentence)
    if len(by_words) > 1:
        *earlier, last = by_words
        unfinished = by_words[last][-1].isalnum()
        if unfinished and any(words.startswith(last) for words in earlier):
            del by_words[last]  # a loop that the token limit cut off
    return list(by_words.values())[:MAX_SENTENCES]


def split_text(text: str) -> list[str]:
    """A user's running text. Every sentence is kept, also a repeated one: two alike may be about two things."""
    has_stops = any(stop in text for stop in _STOPS)  # without them, each line is a sentence
    return [sentence for line in _lines(text, join_wrapped=has_stops) for sentence in _split_line(line)]


def whole_sentences(cut_off: str) -> str:
    """An answer that reached its token limit, without its unfinished last sentence."""
    whole = _WHOLE_SENTENCES.match(cut_off)
    return whole[0].strip() if whole else ""


def repeats(answer: str) -> bool:
    """Whether its last words say again what came just before them. The numbers of a list do not count."""
    words = re.findall(r"\w+", re.sub(r"\d+", "0", answer[-MAX_CHARACTERS:].lower()))[:-1]  # the last may be unfinished
    for period in range(1, len(words) // 2 + 1):
        span = max(period, REPEATED_WORDS)
        if words[-1] == words[-1 - period] and words[-span:] == words[-span - period : -period]:
            return True
    return False


def _says_something(sentence: str) -> bool:
    has_letter = re.search(r"[^\W\d_]", sentence)
    return bool(has_letter) and not sentence.endswith(":") and not _CHATTER.match(sentence)


def _lines(answer: str, join_wrapped: bool = True) -> list[str]:
    """Plain lines. Wrapped ones are joined, and the items under a short title are given that title."""
    lines: list[str] = []
    title, title_indent = "", 0
    for raw in INLINE_NUMBER.sub("\n", answer).splitlines():
        if _NO_TEXT.match(raw):
            if raw.strip():
                title = ""
            continue
        text = without_markdown(raw)
        indent = len(raw) - len(raw.lstrip())
        listed = bool(MARKER.match(raw.replace("**", "")))
        last_is_open = bool(lines) and lines[-1][-1] not in ".!?:"
        if _is_title(raw, text):
            title = text.rstrip(":") if listed else ""
            title_indent = indent
        elif join_wrapped and last_is_open and not listed and text[:1].islower():
            lines[-1] += f" {text}"
        elif text and title and indent > title_indent:
            lines.append(f"{title}: {text}")
        elif text:
            lines.append(text)
    return lines


def without_markdown(line: str) -> str:
    unmarked = MARKER.sub("", line.replace("**", "").replace("__", ""))
    return " ".join(re.sub(r"[*`|]", "", unmarked).split())


def _is_title(raw: str, text: str) -> bool:
    all_bold = re.fullmatch(r"\*\*[^*.]+\*\*:?", MARKER.sub("", raw).strip())
    return (text.endswith(":") or bool(all_bold)) and len(text.split()) <= MAX_TITLE_WORDS


def _split_line(line: str) -> list[str]:
    sentences: list[str] = []
    for part in _BOUNDARY.split(line):
        if sentences and _ABBREVIATION.search(sentences[-1]):
            sentences[-1] += f" {part}"
        else:
            sentences.append(part)
    return sentences
