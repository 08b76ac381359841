"""Finds the things that an English sentence names, and which of them is its subject."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


DETERMINERS = _words("a an the this that these those some another each every its his her their several many")
NUMBERS = _words("one two three four five six seven eight nine ten")  # determiners too, but not in "a red five"
# Verbs that only put a thing somewhere. The tagger takes many of them for nouns.
PLACING_VERBS = _words("lie sit stand rest hang float lean grow sits rests hangs floats leans touches faces borders")
PREPOSITIONS = _words(
    "of in on at to by from with without near beside besides behind above below under underneath beneath over atop "
    "inside outside between among around across along alongside against past beyond opposite within toward towards "
    "into onto than like through throughout upon amid amidst off"
)
PLACES = _words(
    "left right top bottom front back middle center centre corner side edge upper lower next close far nearby "
    "foreground background north south east west"
)
FUNCTION_WORDS = _words(
    "i is are was were be been being has have had appears appear seems seem see seen while visible adjacent present"
)
NOUN_TAGS = _words("NN NNS NNP NNPS CD VB")  # a "cross" or a "tug" is most often a verb
FUNCTION_TAGS = _words("CC EX MD PRP RB WDT WP WRB")  # such as and, there, can, it, not, which, who, where
# These name no thing, and pass their role on: "the color of the mug", "a pair of scissors".
FRAME_NOUNS = _words(
    "image picture photo photograph scene view main object objects item items subject color colour shape size pair "
    "group couple piece"
)


class Things(NamedTuple):
    subject: str  # empty if the sentence names no thing
    named: tuple[str, ...]  # all that it names, the subject too


class _WordRun(NamedTuple):
    words: list[str]
    follows_preposition: bool
    has_determiner: bool


def things_in(sentence: str) -> Things:
    """The subject is the first thing that no preposition governs: the knife, in "Left of the mug lies a knife"."""
    phrases = _phrases(re.findall(r"[^\W_]+(?:[-'][^\W_]+)*|[,:;()]", sentence.lower()))
    nouns = [phrase for phrase in phrases if phrase.has_determiner or _tag(phrase.words[-1]) in NOUN_TAGS]
    free = [phrase for phrase in nouns if not phrase.follows_preposition] or nouns or phrases
    if not free:
        return Things("", ())
    first = free[0]
    # "The mug is white" says which mug.
    later = phrases[phrases.index(first) + 1 :]
    qualities = [phrase for phrase in later if phrase not in nouns and _tag(phrase.words[-1]) == "JJ"]
    subject = " ".join(word for phrase in (*qualities, first) for word in phrase.words)
    others = [" ".join(phrase.words) for phrase in nouns if phrase is not first]
    return Things(subject, (subject, *others))


def _phrases(words: list[str]) -> list[_WordRun]:
    """The runs of words between function words, places, verbs and punctuation."""
    phrases: list[_WordRun] = []
    run: list[str] = []
    follows_preposition = has_determiner = False
    for previous, word, following in zip(["", *words], [*words, "."], [*words[1:], ".", "."], strict=False):
        opens_thing = has_determiner and not run and previous in DETERMINERS | NUMBERS
        is_determiner = word in DETERMINERS or (word in NUMBERS and not (run or opens_thing))
        is_verb = not opens_thing and _is_verb(word, following, run)
        is_function_word = not opens_thing and (word in FUNCTION_WORDS or _tag(word) in FUNCTION_TAGS)
        is_listed = is_determiner or word in PREPOSITIONS or word in PLACES or word in FRAME_NOUNS
        if word[0].isalnum() and not (is_verb or is_function_word or is_listed):
            run.append(word)
            continue
        if run:
            phrases.append(_WordRun(run, follows_preposition, has_determiner))
            run, follows_preposition, has_determiner = [], False, False
        if is_determiner:
            has_determiner = True
            follows_preposition = follows_preposition and previous in PREPOSITIONS
        elif word in PREPOSITIONS:
            passes_on = word == "of" and previous in FRAME_NOUNS
            follows_preposition = follows_preposition or not passes_on
        elif word not in PLACES and word not in FRAME_NOUNS:
            follows_preposition = has_determiner = False
    return phrases


def _is_verb(word: str, following: str, run: list[str]) -> bool:
    """A word's usual tag is often wrong here ("a green cross", "the square touches"), so its neighbours decide."""
    ends_phrase = following in DETERMINERS or following in PREPOSITIONS or following in PLACES
    follows_noun = bool(run) and (_tag(run[-1]) in NOUN_TAGS or following in DETERMINERS)
    if word in PLACING_VERBS or (follows_noun and ends_phrase and word.endswith("s") and not word.endswith("ss")):
        return True
    if not run and following in DETERMINERS and word not in PREPOSITIONS | PLACES | FRAME_NOUNS:
        return True
    return _tag(word) == "VBZ" or (_tag(word) in ("VBD", "VBG", "VBN", "VBP") and ends_phrase)


@cache
def _tag(word: str) -> str:
    """The Penn Treebank tag that the word has most often."""
    from textblob.en import parser

    return str(parser.find_tags([word])[0][1])
