"""Turns a sentence into phrases, each with its role. TextBlob tags the words that the vocabulary does not know."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, lru_cache

from cortex.evaluation.judges.free_text import things
from cortex.evaluation.judges.free_text.sentences import Words
from cortex.evaluation.judges.free_text.vocabulary import ASIDES, INSTRUCTIONS, NUMBERS, Entry, Role, entries
from cortex.evaluation.judges.judging import Span, lower_words

NOUNS = frozenset({Role.THING, Role.NOUN, Role.POSITION})
FRAMES = frozenset({Role.BEFORE, Role.AFTER})
DETERMINERS = frozenset({Role.THE, Role.A, Role.NUMBER, Role.QUANTITY})
ADJECTIVES = frozenset({Role.FILLER, Role.VALUE, Role.COMPARATIVE, Role.DIRECTION})
MODIFIERS = DETERMINERS | ADJECTIVES | {Role.MORE, Role.FEWER}
AMOUNTS = frozenset({Role.MORE, Role.FEWER})
EVENTS = frozenset({Role.ADDED, Role.REMOVED, Role.MOVED, Role.REBUILT})
CHANGES = EVENTS | {Role.ALTERED, Role.DEVELOPED, Role.CHANGED, Role.BECAME, Role.REPLACES}
AUXILIARIES = frozenset({Role.IS, Role.WAS})
EXISTENTIALS = frozenset({Role.THERE_IS, Role.THERE_WAS})
PREDICATES = CHANGES | AUXILIARIES | EXISTENTIALS | {Role.HAS}
QUALITIES = frozenset({Role.VALUE, Role.COMPARATIVE})
INFORMATIVE = QUALITIES | {Role.THING, Role.NOUN, Role.NUMBER, Role.QUANTITY, Role.ASPECT, Role.DIRECTION}
CONTENT_TAGS = ("NN", "JJ", "VB", "CD")  # nouns, adjectives, verbs and numbers
EMPTY_WORDS = things.ANSWER_NOUNS | set(
    """one some any other part number entire whole clear appearance occurred made taken taking located situated
    positioned placed sit stand stood lie looking comparing""".split()  # noqa: SIM905
)

TIME_ADVERBS = {"previously", "formerly", "once", "originally", "earlier", "initially", "used to be", "used to"}
# Words that people often mistype, beside the names of things.
OFTEN_MISSPELLED = """picture image longer disappeared appeared missing moved there before after first second replaced
    removed constructed difference walking parking fewer gone built"""
SPLIT_VERBS: dict[str, tuple[str, ...]] = dict.fromkeys(("take", "took"), ("away", "out", "off", "down"))
SPLIT_VERBS |= {"turn": ("on", "off"), "turned": ("on", "off"), "cut": ("down", "out"), "crop": ("out",)}
MIN_NOUN_LENGTH = 3  # a shorter unknown word is a slip of the hand
ALSO_VERBS = {"park", "walk", "stand", "drive", "ride", "turn", "stop", "face", "form", "talk", "work", "cross"}
SPELLING_SIMILARITY = 0.78
ARROWS = ("\u2192", "->")
_ENDS_CLAUSE = FRAMES | {Role.AND, Role.BUT}
_PAUSE = re.compile(r"([,:(|\u2013\u2014\u2192]| - |->)")


@dataclass(slots=True)
class Phrase:
    role: Role
    text: str
    span: Span
    meaning: str = ""  # as in `Entry`
    value: str = ""


Phrases = list[Phrase]
_NOTHING = Phrase(Role.AND, "", (0, 0))  # stands before the first phrase, and after the last


def at(phrases: Phrases, index: int) -> Phrase:
    return phrases[index] if 0 <= index < len(phrases) else _NOTHING


def find(phrases: Phrases, roles: Collection[Role], start: int = 0) -> int | None:
    """The index of the first phrase in one of `roles`."""
    for index in range(start, len(phrases)):
        if phrases[index].role in roles:
            return index
    return None


def has(phrases: Phrases, roles: Collection[Role]) -> bool:
    return find(phrases, roles) is not None


def skip(phrases: Phrases, index: int, roles: Collection[Role], step: int = 1) -> int:
    """From `index`, forwards or backwards, to the first phrase that is not in `roles`."""
    while 0 <= index < len(phrases) and phrases[index].role in roles:
        index += step
    return index


def before(phrases: Phrases, index: int, through: Collection[Role] = MODIFIERS) -> Phrase:
    """The phrase that leads to the one at `index`: "near" for the car in "near the red car"."""
    return at(phrases, skip(phrases, index - 1, through, step=-1))


def noun_after(phrases: Phrases, index: int, through: Collection[Role] = ADJECTIVES) -> int | None:
    """The noun that the phrase at `index` stands before."""
    following = skip(phrases, index + 1, through)
    return following if at(phrases, following).role in NOUNS else None


def informative(phrases: Phrases) -> Phrases:
    """Those that say something of the pictures that could be false, apart from a change or a place."""
    return [phrase for index, phrase in enumerate(phrases) if _is_informative(phrases, index)]


def _is_informative(phrases: Phrases, index: int) -> bool:
    phrase, described = phrases[index], noun_after(phrases, index)
    if phrase.text.split()[0].removesuffix("s") in EMPTY_WORDS:
        return False
    if described is not None and phrases[described].meaning in things.PICTURE_NOUNS and phrase.role not in NOUNS:
        return False  # "these two aerial photos"
    if phrase.role in (Role.FILLER, Role.VERB):
        is_known = tuple(phrase.text.split()) in entries()
        return not is_known and len(phrase.text) >= MIN_NOUN_LENGTH and _tag(phrase.text).startswith(CONTENT_TAGS)
    return phrase.role in INFORMATIVE and phrase.meaning not in (things.GROUND, things.ANYTHING)


def phrases_of(sentence: Words) -> Phrases:
    phrases = _look_up(sentence)
    _read_instruction(phrases)
    for index in range(len(phrases)):
        _resolve_role(phrases, index)
    _keep_head_nouns(phrases)
    for index in range(len(phrases)):
        _resolve_by_nouns(phrases, index)
    return phrases


def _look_up(sentence: Words) -> Phrases:
    """The longest known phrase at each word. No phrase runs across a comma, which is a phrase of its own."""
    phrases: Phrases = []
    position = sentence.start
    pieces = ["", *_PAUSE.split(sentence.text)]
    for pause, stretch in zip(pieces[::2], pieces[1::2], strict=True):
        words = list(map(_spelled, lower_words(stretch)))
        if phrases and words:
            role, text = (Role.BECAME, "to") if pause in ARROWS else (Role.AND, ",")
            phrases.append(Phrase(role, text, (position, position)))
        blanked = ASIDES.sub(lambda aside: re.sub(r"\S+", "-", aside[0]), " ".join(words))
        places = [place for place, word in enumerate(blanked.split()) if word != "-"]
        kept = [words[place] for place in places]
        start = 0
        while start < len(kept):
            end, entry = _longest_phrase(kept, start)
            span = (position + places[start], position + places[end - 1] + 1)
            phrases.append(Phrase(entry.role, " ".join(kept[start:end]), span, entry.meaning, entry.value))
            start = end
        position += len(words)
    return phrases


@cache
def _beginnings() -> frozenset[tuple[str, ...]]:
    return frozenset(words[:length] for words in entries() for length in range(2, len(words) + 1))


def _longest_phrase(words: list[str], start: int) -> tuple[int, Entry]:
    beginnings = _beginnings()
    end = start + 1
    while end < len(words) and tuple(words[start : end + 1]) in beginnings:
        end += 1
    while end > start + 1:
        entry = entries().get(tuple(words[start:end]))
        if entry and _fits(entry, words, start, end):
            return end, entry
        end -= 1
    return end, _word_entry(words[start])


def _fits(entry: Entry, words: list[str], start: int, end: int) -> bool:
    """False where the words around a phrase show that it means something else."""
    previous, last = words[start - 1] if start else "", words[end - 1]
    following = words[end] if end < len(words) else ""
    if entry.role in FRAMES:
        if last in ("first", "second", "original", "former", "a", "one", "two", "1", "2"):  # "in the first row"
            is_numbered = last.isdecimal() or (last == "one" and words[end - 2] not in things.PICTURE_NOUNS)
            return is_numbered or not _may_be_in_noun_phrase(following)
        return previous not in ("a", "an") and not (last in things.PICTURE_NOUNS and following in ("frame", "frames"))
    if entry.role == Role.REMOVED and last in ("away", "off"):  # "walked away from the car" is a move
        return following not in ("from", "to") or words[start] in ("take", "taken", "took")
    if entry.role == Role.REMOVED and words[start] == "left":  # "on the left the car ..."
        return previous not in ("the", "top", "bottom", "upper", "lower", "far")
    if last == "from" and entry.role == Role.CHANGED:  # "gone from red to green", and not "gone from the road"
        return bool(following) and _word_entry(following).role in (Role.VALUE, Role.NUMBER, Role.A)
    if words[start] == "built" and last in ("over", "upon", "up", "out"):  # "built over the river"
        return following not in ("the", "a", "an", "it") and _word_entry(previous or "is").role != Role.THING
    if entry.role == Role.DEVELOPED and (words[start] == "to" or last == "on"):  # "rural to residential", "built on"
        return not following
    if last == "left" and entry.role == Role.REMOVED and words[start] == "s":  # "the man's left shoe"
        return not _may_be_in_noun_phrase(following)
    if words[start:end] == ["as", "before"]:  # "as large as before"
        return "as" not in words[max(start - 3, 0) : start]
    if last == "on" and entry.role == Role.ALTERED:  # "turned on the road"
        return words[start] in ("turn", "switch", "zoom", "zoomed") or following != "the"
    if entry.role == Role.REST and last in ("other", "remaining"):  # "on the other side"
        return previous not in ("on", "to", "at", "from", "by") and following not in ("side", "way", "direction")
    return True


def _may_be_in_noun_phrase(word: str) -> bool:
    if word in ("", "there", "i"):
        return False
    role = _word_entry(word).role
    return role in NOUNS | {Role.VALUE, Role.FILLER} or (role == Role.VERB and word.endswith(("ed", "ing")))


@lru_cache(maxsize=20_000)
def _word_entry(word: str) -> Entry:
    from textblob.en.inflect import singularize

    if word in NUMBERS or (word.isdecimal() and len(word) < 4):
        return Entry(Role.NUMBER, value=str(NUMBERS.get(word, word)))
    if (word,) in entries():
        return entries()[word,]
    forms = (word, word.removesuffix("s"), singularize(word))
    for form in forms:
        if form in things.CLASS_OF:
            return Entry(Role.THING, things.CLASS_OF[form])
        if form in things.POSITION_NOUNS:
            return Entry(Role.POSITION, form)
        if form in things.ANSWER_NOUNS:
            return Entry(Role.FILLER)
        if form in things.SYNONYM_OF:
            return Entry(Role.NOUN, things.SYNONYM_OF[form])
    if len(word) < MIN_NOUN_LENGTH:
        return Entry(Role.FILLER)
    tag = _tag(word)
    if tag.startswith("NN") and not word.endswith("ing"):
        return Entry(Role.NOUN, _singular(word))
    return Entry(Role.VERB if tag.startswith("VB") or word.endswith("ing") else Role.FILLER)


@lru_cache(maxsize=20_000)
def _tag(word: str) -> str:
    from textblob.en import parser

    return str(parser.find_tags([word])[0][1])


def _singular(word: str) -> str:
    from textblob.en.inflect import singularize

    return word if word.endswith(("ss", "us")) or not word.endswith("s") else str(singularize(word))


@lru_cache(maxsize=20_000)
def _spelled(word: str) -> str:
    """A word that no dictionary has, as the word of ours that it is nearly."""
    from textblob.en import lexicon

    forms = {word, word.removesuffix("s")}
    if len(word) < 4 or not word.isalpha() or forms & _known_words() or any(form in lexicon for form in forms):
        return word
    candidates = [*things.CLASS_OF, *OFTEN_MISSPELLED.split()]
    return next(iter(get_close_matches(word, candidates, 1, SPELLING_SIMILARITY)), word)


@cache
def _known_words() -> frozenset[str]:
    return frozenset({*things.CLASS_OF, *things.SYNONYM_OF, *(word for words in entries() for word in words)})


def _read_instruction(phrases: Phrases) -> None:
    """In "close the door" and "crop the photo", the first word is a verb."""
    for index, phrase in enumerate(phrases):
        starts_clause = index == 0 or (phrases[index - 1].role == Role.AND and phrases[0].role in CHANGES | AMOUNTS)
        has_object = at(phrases, index + 1).role in (*DETERMINERS, Role.ASPECT, Role.MORE, Role.PRONOUN)
        if starts_clause and phrase.text in INSTRUCTIONS and (has_object or not has(phrases[index:], PREDICATES)):
            phrase.role, phrase.meaning, phrase.value = INSTRUCTIONS[phrase.text]


def _resolve_role(phrases: Phrases, index: int) -> None:
    """Words that have several roles."""
    phrase, previous, following = phrases[index], at(phrases, index - 1), at(phrases, index + 1)
    text = phrase.text
    if text in ("left", "leaves", "leave") and previous.role in NOUNS and following.role in (Role.AND, *FRAMES):
        phrase.role = phrase.role if has(phrases[:index], {Role.MOVED}) else Role.REMOVED
    elif phrase.role == Role.PREPOSITION and text.endswith("ing") and previous.role == Role.THE:
        phrase.role = Role.FILLER  # "the surrounding area"
    elif text in ("more", "less") and following.text.endswith("ly") and noun_after(phrases, index) is None:
        phrase.role = Role.CHANGED  # "more neatly parked"
    elif text in ("some", "others") and following.role in EVENTS | AUXILIARIES and previous.role == Role.AND:
        phrase.role = Role.PRONOUN  # "some houses disappear, and some appear"
    elif text == "crossing" and (previous.meaning == "person" or following.text in ("the", "a", "street", "road")):
        phrase.role = Role.VERB
    elif text in ("before", "after") and following.role in (Role.THE, Role.A):
        phrase.role = Role.PREPOSITION  # "after the gate"
    elif text in ("before", "after") and index == 0 and following.role in (Role.VERB, Role.FILLER):
        phrase.role = Role.PREPOSITION  # "after comparing", "after careful review"
    elif text in ("appear", "appears", "appeared") and _is_linking(phrases, index):
        phrase.role = Role.IS
    elif text in ("outside", "besides", "beyond") and previous.role in (Role.SAME, Role.CHANGED):
        phrase.role = Role.EXCEPT  # "identical outside of a van that has moved"
        if following.text == "of":
            following.role = Role.FILLER
    elif (text in ("has", "have", "had") and noun_after(phrases, index, MODIFIERS | {Role.NOT}) is not None) or (
        text in ("wearing", "holding", "carrying") and previous.text in ("now", "no longer", "not")
    ):
        phrase.role = Role.HAS
    elif text in ("on", "off") and previous.text in ("is", "are", "was", "now") and following.role in _ENDS_CLAUSE:
        phrase.role, phrase.meaning, phrase.value = Role.VALUE, "light", "more" if text == "on" else "less"
    elif text in ("closed", "shut", "folded") and previous.text in ("has", "have", "been"):
        phrase.role = Role.ALTERED
    elif text in ("placed", "put", "hung") and previous.role == Role.WAS:
        phrase.role = Role.ADDED
    elif phrase.role == Role.COMMENT and text.endswith("ing") and previous.text != ",":
        phrase.role = Role.VERB
    elif text == "turn" and previous.role in (Role.A, Role.DIRECTION):
        phrase.role = Role.FILLER
    elif phrase.role in (Role.NOUN, Role.VERB) and following.text == "of" and _is_many(phrases, index + 1):
        phrase.role, following.role = Role.QUANTITY, Role.FILLER  # "a ring of villas"
    elif text in SPLIT_VERBS and (particle := _after_object(phrases, index)).text in SPLIT_VERBS[text]:
        phrase.text = f"{text} {particle.text}"
        phrase.role, phrase.meaning, phrase.value = entries()[text, particle.text]
        particle.role = Role.FILLER
    elif text == "light" and following.meaning == "color":
        phrase.role = Role.FILLER
    elif text in ("room", "rooms") and previous.role != Role.THE:  # as LEVIR-CC's references use it
        phrase.role, phrase.meaning = Role.THING, "building"
    elif phrase.role in (Role.VERB, Role.FILLER, Role.VALUE) and _stands_as_noun(phrases, index):
        phrase.role, phrase.meaning = Role.NOUN, _singular(text)
    elif phrase.role == Role.BUT and text not in ("but", "while", "whereas") and _compares_with_frame(phrases, index):
        # "Compared to the first picture" speaks of the second.
        phrase.role = Role.FILLER
        following.role = Role.AFTER if following.role == Role.BEFORE else Role.BEFORE


def _after_object(phrases: Phrases, verb: int) -> Phrase:
    """ "Away" in "took the bike away"."""
    return at(phrases, skip(phrases, verb + 1, NOUNS | DETERMINERS | {Role.VALUE}))


def _is_many(phrases: Phrases, index: int) -> bool:
    noun = noun_after(phrases, index, ADJECTIVES | AMOUNTS)
    return noun is not None and phrases[noun].role == Role.THING and phrases[noun].text.endswith(("s", "people", "men"))


def _is_linking(phrases: Phrases, index: int) -> bool:
    """As in "appears darker", and not "a car appears"."""
    following = skip(phrases, index + 1, {Role.FILLER})
    described = (Role.VALUE, Role.COMPARATIVE, Role.SAME, Role.CHANGED, Role.DEVELOPED, Role.ALTERED, Role.MOVED)
    if at(phrases, following).role in described or at(phrases, following).text == "similar":
        return noun_after(phrases, following) is None
    return at(phrases, index + 1).text == "to" and at(phrases, index + 2).role in (Role.VERB, Role.IS, Role.HAS)


def _stands_as_noun(phrases: Phrases, index: int) -> bool:
    """The tagger knows no context: "the swing is gone", "add a bear", "the orange has moved"."""
    phrase, following = phrases[index], at(phrases, index + 1)
    if tuple(phrase.text.split()) in entries() and phrase.text != "orange":
        return False
    if phrase.text.endswith(("ly", "ed")) or phrase.text.removesuffix("s") in things.ANSWER_NOUNS:
        return False
    opener = before(phrases, index, {Role.VALUE, Role.MORE})
    if opener.role not in (Role.THE, Role.A) or phrase.text in ("other", "few", "little", "first", "second", "last"):
        return False
    is_verb_next = following.role in PREDICATES and noun_after(phrases, index + 1) is None
    return is_verb_next or following.role in (Role.PREPOSITION, *FRAMES) or not following.text


def _compares_with_frame(phrases: Phrases, index: int) -> bool:
    is_comparison = phrases[index].text.startswith(("compared", "than", "unlike", "in co", "relative"))
    return is_comparison and at(phrases, index + 1).role in FRAMES and at(phrases, index + 2).role not in PREDICATES


def _keep_head_nouns(phrases: Phrases) -> None:
    """Of "the truck driver" and "the waiter's apron", only the last noun stays a noun."""
    for index, phrase in enumerate(phrases):
        if phrase.role not in NOUNS:
            continue
        is_owner = at(phrases, index + 1).text == "s"
        next_index = noun_after(phrases, index) if is_owner or phrase.role == Role.NOUN else index + 1
        if next_index is None or at(phrases, next_index).role not in NOUNS:
            continue
        following = phrases[next_index]
        if not is_owner and next_index > index + 1 and following.role != Role.THING:
            continue
        if _is_head(phrases, index, next_index):
            phrase.role = Role.FILLER
        else:
            is_verb = following.text.removesuffix("s") not in things.LIGHT_NOUNS and following.role == Role.NOUN
            following.role = Role.VERB if is_verb else Role.FILLER


def _is_head(phrases: Phrases, first: int, second: int) -> bool:
    """Whether the second of two nouns names the thing."""
    from textblob.en import lexicon

    modifier, noun = phrases[first], phrases[second]
    if noun.text.removesuffix("s") in things.LIGHT_NOUNS:
        return modifier.role != Role.THING and noun.role == Role.THING
    if noun.role == Role.THING or modifier.role == Role.POSITION:
        return True
    if phrases[0].text in ("make", "let", "have") and second + 1 == len(phrases):  # "make the woman smile"
        return False
    if noun.role == Role.POSITION:
        return noun.meaning == "frame"
    if second > first + 1 or at(phrases, second + 1).role in PREDICATES:
        return True
    if noun.text.endswith("s"):  # "the car parks by the gate"
        return modifier.role == Role.NOUN and at(phrases, first - 1).role != Role.A and has(phrases, PREDICATES)
    is_plural = modifier.text.endswith("s") or modifier.text in ("people", "men", "women")  # "two people walk"
    return modifier.role == Role.NOUN or (noun.text in lexicon and noun.text not in ALSO_VERBS and not is_plural)


def _resolve_by_nouns(phrases: Phrases, index: int) -> None:
    """Words that only describe the noun after them: "the previously empty plot", "on cleared land"."""
    phrase, previous = phrases[index], at(phrases, index - 1)
    if phrase.role not in CHANGES | {Role.BEFORE, Role.SAME, Role.BOTH}:
        return
    opens_noun_phrase = previous.role in DETERMINERS | {Role.PREPOSITION, Role.WITH}
    if phrase.text in TIME_ADVERBS:
        described = noun_after(phrases, index, ADJECTIVES | CHANGES | {Role.VERB})
        if described and (opens_noun_phrase or index == 0) and not has(phrases[index:described], DETERMINERS):
            for word in phrases[index:described]:
                word.role = Role.VALUE if word.meaning == "color" and word.role == Role.VALUE else Role.FILLER
    elif phrase.role in (Role.DEVELOPED, Role.ALTERED) and phrase.text.endswith("ed"):
        is_adjective = opens_noun_phrase or previous.role in ADJECTIVES | AMOUNTS
        if is_adjective and noun_after(phrases, index) is not None:
            phrase.role = Role.FILLER
