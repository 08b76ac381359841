"""Reads a caption of CLEVR-Change or CLEVR-DC into what it claims. Synonyms come out equal.

Each word becomes one letter for its role, and regular expressions over those letters are the grammar.
A claim remembers the words that made it, so that a page can mark them.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from cortex.clevr import grammar
from cortex.clevr.graph import ATTRIBUTES, Scene, SceneObject
from cortex.data.changes import NO_CHANGE
from cortex.evaluation.judges.free_text.claims import Detail
from cortex.evaluation.judges.judging import Span, lower_words

MAX_WORDS = 80
MAX_CHARACTERS = 20 * MAX_WORDS
REMEMBERED_CAPTIONS = 300_000  # every system is judged against the same references, and a large dataset has 200,000
SAMPLED_PAIRS = 200
MIN_SHARE_IN_GRAMMAR = 0.2  # of their references, for a dataset to count as CLEVR's
UNKNOWN = "?"
OPPOSITE = {"left": "right", "right": "left", "front": "behind", "behind": "front"}

LOOSE_WORDS = {"gold": "yellow", "golden": "yellow", "turquoise": "cyan", "teal": "cyan", "grey": "gray"}
LOOSE_WORDS |= {"silver": "gray", "violet": "purple", "box": "cube", "little": "small", "glossy": "metal"}
VALUES: dict[str, tuple[str, str]] = {
    word: (name, value)
    for name, values in ATTRIBUTES.items()
    for value in values
    for word in (*grammar.synonyms(value), *(loose for loose, meant in LOOSE_WORDS.items() if meant == value))
}

_BECAME = (
    r"(?:(?:has |had |was |is )?(?:been )?(?:chang(?:e|ed|es)|turn(?:ed|s)|switched)"
    r"(?: (?:its |in )?(?:colou?r|material|texture|appearance))?(?: to| into)?|became|becomes|has become|is now)"
)
_WHERE = r"(?:on|to|at|in) the (?:left|right|front|back|middle|cent(?:er|re))(?: side)?(?: of the (?:scene|image))?"
# Tried in order at each word.
# Endings: n no change, m moved, a added, d dropped, b became.
# In a noun phrase: T article, A attribute, S shape, F "surface", R spatial relation, Q "same size as", V which view,
# P "that was missing".
PHRASES = {
    "n": "|".join(grammar.NO_CHANGE_CAPTIONS)
    + r"|(?:there (?:is|are|was|were) )?no (?:changes?|differences?)(?: (?:has |have )?(?:occurred|been made))?"
    + r"|nothing (?:is different|changed)|the (?:two )?(?:scenes?|images) (?:is|are|looks?|seems?|remains?) "
    + r"(?:the same|identical|unchanged)",
    "m": r"(?:(?:has |was |is )?(?:been )?(?:moved|relocated|shifted)|(?:has )?changed? (?:its )?(?:location|position)"
    + rf"|is (?:now )?in a (?:different|new) (?:location|position|place))(?: {_WHERE})?",
    "a": r"(?:has )?appeared|(?:has been|was|is) (?:newly )?(?:added|placed)",
    "d": r"(?:has )?(?:disappeared|vanished)|is (?:now )?(?:missing|gone)|is no longer (?:there|present|visible)"
    + r"|(?:has been|was) removed",
    "b": _BECAME,
    "P": r"that was (?:previously )?(?:missing|absent)",
    "R": r"(?:(?:that|which) )?(?:(?:is|was) )?(?:(?:located|positioned|sitting|placed) )?"
    + r"(?:(?:(?:to|on) the )?(?:left|right)(?: side)? of|in front of|behind)",
    "Q": r"(?:(?:that|which) (?:is|was|has) )?(?:(?:of|with) )?(?:the )?same (?:size|color|material|shape) as",
    "V": r"in the (?:before|after) image",
    "F": r"surface|finish|colou?r",
    "T": r"the other|another|a new|the|an?",
    "S": "|".join([*grammar.ANY_SHAPE, "one"]),
}
_PHRASE = re.compile("|".join(f"(?P<{letter}>(?:{pattern})(?= |$))" for letter, pattern in PHRASES.items()))
_NOUN = "T?A*S"
_SUBJECT = rf"(?P<subject>{_NOUN})P?(?P<relations>(?:[RQ]{_NOUN}V?)*)"
_CAPTION = re.compile(rf"{_SUBJECT}(?:(?P<ending>[mad])|(?P<verb>b)(?P<value>T?A+S?F?))(?P<late>(?:R{_NOUN})?V?)")
_SENTENCE = re.compile(_SUBJECT)
_RELATIONS = re.compile(rf"(?:[RQ]{_NOUN}V?)+")
ENDINGS = {"m": "move", "a": "add", "d": "drop"}


class _Phrase(NamedTuple):
    text: str
    span: Span


class Relation(NamedTuple):
    kind: str  # left, right, front, behind, or "same size" and its like
    reference: tuple[Detail, ...]
    view: str | None  # where the caption names one
    span: Span


@dataclass(frozen=True, slots=True)
class Claims:
    change: str | None  # None in a sentence about one image
    change_span: Span = (0, 0)
    subject: tuple[Detail, ...] = ()
    relations: tuple[Relation, ...] = ()
    result: tuple[Detail, ...] = ()  # what the object is said to be afterwards

    @property
    def new_value(self) -> Detail | None:
        return next((value for value in self.result if value.name == self.change), None)


def describing(values: tuple[Detail, ...]) -> dict[str, str]:
    return {value.name: value.value for value in values}


def objects_meant(claims: Claims, scene: Scene) -> list[SceneObject]:
    fitting = scene.matching(describing(claims.subject))
    return [item for item in fitting if all(is_related(scene, item, relation) for relation in claims.relations)]


def is_related(scene: Scene, item: SceneObject, relation: Relation) -> bool:
    reference = describing(relation.reference)
    if relation.kind in OPPOSITE:
        return scene.is_related(item, relation.kind, reference)
    name = relation.kind.removeprefix("same ")
    return any(other is not item and getattr(other, name) == getattr(item, name) for other in scene.matching(reference))


@lru_cache(maxsize=REMEMBERED_CAPTIONS)
def parse_caption(caption: str) -> Claims | None:
    """None if the caption is outside the grammar."""
    letters, phrases = _scan(caption)
    if re.fullmatch("n+", letters):
        return Claims(NO_CHANGE, (0, phrases[-1].span[1]))
    found = _CAPTION.fullmatch(letters)
    if not found:
        return None
    subject = _values(phrases, found.span("subject"))
    relations = _relations(letters, phrases, found.span("relations"))
    if found["ending"]:
        change = ENDINGS[found["ending"]]
        if change != "move":  # after "moved", a relation says where to, which the free-text rules read
            relations += _relations(letters, phrases, found.span("late"))
        return Claims(change, phrases[found.start("ending")].span, subject, relations)
    result = _values(phrases, found.span("value"))
    attribute = changed_attribute(subject, result)
    return Claims(attribute, phrases[found.start("verb")].span, subject, relations, result) if attribute else None


def changed_attribute(subject: tuple[Detail, ...], result: tuple[Detail, ...]) -> str | None:
    """A whole new object repeats what stayed. What differs is the change, and color comes before material."""
    old = describing(subject)
    candidates = [value for value in result if value.name in ("color", "material")]
    differing = [value for value in candidates if old.get(value.name, value.value) != value.value]
    unknown = [value for value in candidates if value.name not in old]
    return min((value.name for value in differing or unknown or candidates), default=None)


def relations_in(words: Sequence[str], start: int) -> tuple[Relation, ...]:
    """Those that follow a noun, from the word at `start` on: "that is left of the cube and behind the ball"."""
    letters, phrases = _scan_words(words, start)
    found = _RELATIONS.match(letters)
    return _relations(letters, phrases, found.span()) if found else ()


@lru_cache(maxsize=20_000)
def parse_sentence(sentence: str) -> Claims | None:
    """A sentence about one image, like the describer's."""
    letters, phrases = _scan(re.sub(r"(?i)^\s*there is ", "", sentence))
    found = _SENTENCE.fullmatch(letters)
    if not found:
        return None
    subject = _values(phrases, found.span("subject"))
    return Claims(None, subject=subject, relations=_relations(letters, phrases, found.span("relations")))


_QUICK = re.compile(
    "|".join(
        [
            f"(?P<{NO_CHANGE}>{'|'.join(grammar.NO_CHANGE_CAPTIONS)})",
            rf"the (?:other )?(?:(?:{'|'.join([*VALUES, *grammar.ANY_SHAPE])}) ){{1,4}}(?:.* )?(?:"
            + "|".join(f"(?P<{kind}>{'|'.join(grammar.CHANGE_PHRASES[kind])})" for kind in ENDINGS.values())
            + rf"|(?:changed? to|turned|became) (?P<value>{'|'.join(VALUES)}))",
        ]
    )
)


def quick_type(reference: str) -> str | None:
    """The change type of a caption in the strict grammar; fast enough to run on a whole dataset."""
    found = _QUICK.fullmatch(" ".join(reference.lower().split()).strip(" ."))
    if not found:
        return None
    return VALUES[found["value"]][0] if found.lastgroup == "value" else found.lastgroup


def speaks_clevr(references: Iterable[Sequence[str]], otherwise: bool = True) -> bool:
    """Whether a dataset's references are CLEVR's; `otherwise` if they only say "no change", as free text does too."""
    by_pair = list(filter(any, references))
    step = (len(by_pair) // SAMPLED_PAIRS) | 1  # odd, because changed and unchanged pairs may alternate
    # Some files join a pair's references into one text.
    sample = [parse_caption(text.strip(" .").split(".")[0]) for texts in by_pair[::step] for text in texts if text]
    changes = [claims for claims in sample if not claims or claims.change != NO_CHANGE]
    return sum(map(bool, changes)) >= MIN_SHARE_IN_GRAMMAR * len(changes) if changes else otherwise


def _scan(text: str) -> tuple[str, list[_Phrase]]:
    words = lower_words(text[:MAX_CHARACTERS])
    if len(words) > MAX_WORDS or len(text) > MAX_CHARACTERS:
        return UNKNOWN, []
    return _scan_words(words, 0)


def _scan_words(words: Sequence[str], position: int) -> tuple[str, list[_Phrase]]:
    """A letter for each phrase from `position` on, and the phrases. It stops at the first unknown word."""
    line, offset = " ".join(words[position:]), 0
    letters = ""
    phrases: list[_Phrase] = []
    while position < len(words):
        text = words[position]
        if text in VALUES:
            letters += "S" if VALUES[text][0] == "shape" else "A"
        else:
            found = _PHRASE.match(line, offset)
            if not found:
                return letters + UNKNOWN, phrases
            letters += str(found.lastgroup)
            text = found[0]
        end = position + text.count(" ") + 1
        phrases.append(_Phrase(text, (position, end)))
        position = end
        offset += len(text) + 1
    return letters, phrases


def _values(phrases: list[_Phrase], within: Span) -> tuple[Detail, ...]:
    values = tuple(Detail(*VALUES[word], span) for word, span in phrases[slice(*within)] if word in VALUES)
    return _shared(values)


def _relations(letters: str, phrases: list[_Phrase], within: Span) -> tuple[Relation, ...]:
    relations = []
    for found in re.compile(rf"[RQ]({_NOUN})(V?)").finditer(letters, *within):
        phrase, span = phrases[found.start()]
        kind = re.findall(r"same \w+|left|right|front|behind", phrase)[0]
        view = phrases[found.start(2)].text.split()[-2] if found[2] else None
        relations.append(Relation(kind, _values(phrases, found.span(1)), view, span))
    return _shared(tuple(relations))


@lru_cache(maxsize=50_000)
def _shared(parts: tuple[Any, ...]) -> tuple[Any, ...]:
    """One copy for all captions that have these parts, which keeps the remembered captions small."""
    return parts
