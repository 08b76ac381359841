"""Reads a CLEVR change in any wording, such as a chat model's. The free-text rules read what the grammar cannot."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

from cortex.clevr.claims import VALUES, Claims, changed_attribute, describing, parse_caption, relations_in
from cortex.data.changes import NO_CHANGE
from cortex.evaluation.judges.free_text.claims import Claim, Detail, Strength
from cortex.evaluation.judges.free_text.reading import read
from cortex.evaluation.judges.free_text.sentences import sentences_of
from cortex.evaluation.judges.free_text.things import ANYTHING, CONDITIONS
from cortex.evaluation.judges.free_text.vocabulary import OTHER
from cortex.evaluation.judges.judging import lower_words

SHAPES = ("cube", "sphere", "cylinder", ANYTHING, "shape")


def parse_sentences(text: str) -> tuple[Claims, ...]:
    """A text in the grammar, or several joined into one. Empty unless every sentence is in the grammar."""
    whole = parse_caption(text)
    if whole:
        return (whole,)
    parsed = [parse_caption(sentence.body.text) for sentence in sentences_of(text)]
    return () if None in parsed else tuple(filter(None, parsed))


@lru_cache(maxsize=50_000)
def read_caption(caption: str) -> tuple[Claims, ...]:
    """Each change that it claims; empty if one of them is no change of CLEVR's."""
    in_grammar = parse_caption(caption)
    if in_grammar:
        return (in_grammar,)
    reading, words = read(caption), lower_words(caption)
    # In CLEVR-Change the camera and the light always move, and that counts as no change.
    claims = [claim for claim in reading.main_claims if claim.thing not in CONDITIONS]
    only_conditions = not claims and any(claim.strength == Strength.CONDITION for claim in reading.main_claims)
    if reading.unchanged or only_conditions:
        return (Claims(NO_CHANGE, (0, len(words))),)
    if any(claim.strength <= Strength.DESCRIBED or claim.thing not in SHAPES for claim in claims):
        return ()
    # "The cube has changed. It is now blue." says what the first sentence leaves open.
    translated = [_in_clevr_terms(claim, words) for claim in claims]
    return tuple(filter(None, translated))


def _in_clevr_terms(claim: Claim, words: list[str]) -> Claims | None:
    noun = claim.thing_span[1] - 1
    shape = words[noun].removesuffix("s")
    subject = _values(claim.old, words)
    if shape in VALUES:
        subject += (Detail(*VALUES[shape], claim.thing_span),)
    relations = relations_in(words, noun + 1)
    if claim.kinds[0] != OTHER:
        return Claims(claim.kinds[0], claim.change_span, subject, relations)
    result = _values(claim.new, words)
    attribute = changed_attribute(subject, result) or claim.aspect
    if attribute not in ("color", "material"):
        return None
    new = describing(result).get(attribute)
    if sum(value.name == attribute for value in subject) > 1:  # "the blue cube changed from red to blue"
        subject = tuple(value for value in subject if (value.name, value.value) != (attribute, new))
    return Claims(attribute, claim.change_span, subject, relations, result)


def _values(details: Iterable[Detail], words: list[str]) -> tuple[Detail, ...]:
    values = []
    for detail in details:
        known = VALUES.get(words[detail.span[0]]) or VALUES.get(detail.value)
        if known:
            values.append(Detail(*known, detail.span))
        elif detail.name == "color" and detail.value:  # no object of CLEVR is pink
            values.append(detail)
    return tuple(values)
