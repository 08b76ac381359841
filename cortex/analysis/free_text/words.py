"""Turns a sentence into phrases, each with one letter for its role. TextBlob tags what the lists here do not know."""

from __future__ import annotations

import re
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple

from cortex.analysis.judging import Span, words_of

THINGS = {
    "person": "person people man men woman women guy lady kid child children boy girl someone somebody anyone "
    "pedestrian individual adult couple crowd worker male female human head gentleman folk student walker cyclist "
    "driver group figure family everyone ppl passenger bystander officer teenager baby customer",
    "vehicle": "vehicle car truck van suv bus pickup sedan jeep minivan wagon taxi cab motorcycle motorbike automobile "
    "auto hatchback lorry traffic trailer tractor bike bicycle scooter coupe crossover semi cart",
    "building": "building house villa mansion home construction structure factory bungalow cottage residence warehouse "
    "apartment shed hut cabin dwelling edifice community neighborhood village settlement room architecture facility",
    "road": "road path street crossroad crossing roadway highway lane driveway pathway trail track route roundabout "
    "junction curve intersection avenue alley footpath",
    "vegetation": "vegetation tree forest wood woods plant grass bush shrub meadow grassland lawn woodland greenery "
    "jungle orchard weed grove",
    "water": "water pond lake pool river reservoir",
    "ground": "ground bareland land desert clearing wasteland field soil space",
    "object": "object thing something item",
}
BUILT = ("building", "road", "parking lot", "water")  # "a road with houses appears" adds both
CLASS_OF = {word: name for name, words in THINGS.items() for word in words.split()}
COMPOUNDS = {
    "parking lots?|car parks?|parking areas?": "parking lot",
    "residential (?:area|district|zone)s?": "building",
}

_PICTURE = r"(?:(?:hand )?(?:side )?(?:picture|image|photo|photograph|pic|frame|shot|scene|img|screen|view))"


def _frame(ordinals: str, numbers: str, side: str) -> str:
    """The ways of naming one picture. The first four `ordinals` can do without the word "picture"."""
    first, _, bare, _ = usual = ordinals.split("|")[:4]
    names = (
        f"(?:{ordinals}) {_PICTURE}|(?:{'|'.join(usual)}) one|{_PICTURE} (?:on|to) the {side}",
        f"(?:picture|image|photo|pic|frame) (?:number |no )?(?:{numbers})(?! (?:person|people|man|car)s?)",
    )
    alone = f"in the (?:{bare}|{first})(?! (?:row|lane|spot|space|building|parking))|{bare}(?! (?:the|a|an) )"
    return f"(?:(?:in|on|from|of|at) )?(?:the )?(?:{'|'.join(names)})|{alone}"


_VIEW = "(?:the )?(?:view|frame|sight|picture|photo|scene|image)"
_SEEN = r"(?:there|present|visible|seen|shown|here|pictured|found|in (?:view|sight))"
# Tried in order at each word. Upper-case letters stand for parts of the frame, lower-case ones for what happened.
PHRASES = {
    "B": _frame("first|1st|before|left|original|previous|earlier|initial|old|former", "1|one|a", "left")
    + r"|previously|earlier|originally|used to be|once",
    "A": _frame("second|2nd|after|right|new|next|later|last|latter|final", "2|two|b", "right") + r"|now|afterwards?",
    "Q": r"(?:group|row|line|lot|number|pair|couple|bunch|set|crowd|cluster|piece|part|series|amount|kind|type|block"
    r"|dozen|plenty|mass|patch|area|section|circle|total|some|many|most|one|two|three|all|both|several)s? of"
    r"|(?:corner|top|half|end)s? of an?",
    "d": r"(?:disappear\w*|vanish\w*|remov\w+|gone) from the (?:first|before|left|original) \w+"
    rf"|no longer|not (?:{_SEEN} )?(?:any ?more|any longer)|any ?more|no more|disappear\w*|vanish\w*"
    r"|gone(?! (?:up|down|to) )|missing|absent|remov\w+|demolish\w*|destroy\w+|cleared|felled|departed"
    r"|(?:cut|torn|knocked) (?:down|off)|(?:has|have|had|s) (?:now |since |all |also )?(?:left|exited)"
    rf"|(?:(?:moved|walked|drove) )?out of {_VIEW}|(?:drove|driven|walked|taken|went) (?:away|off)(?! (?:from|to) )"
    r"|left the \w+|dismantl\w+|decreas\w+|reduced|exited|lost",
    "w": r"re(?:built|build|constructed|novated)|widened|extended|expanded|paved|enlarged|broadened|completed",
    "R": r"(?:replaced|substituted|occupied|covered|taken over) (?:by|with)|(?:gives?|gave) way to"
    r"|(?:turn|chang|transform|convert|develop|built)\w* into|becomes?|became",
    "r": r"replac\w+|in (?:the )?place of|instead of|takes? the place of",
    "a": r"appear(?!s? to )\w*|built|builds?|constructed|erected|added|arrive[ds]|show(?:s|ed|n|ing)? up|emerge[ds]?"
    r"|entered|(?:came|comes?) (?:into|in|up)|put up|set up|spr[iau]ngs? up|planted|established|created|joined"
    rf"|(?:moved|walked|drove|pulled) in(?:to)? {_VIEW}|increas\w+|grown|occurs?|formed",
    "m": r"move[ds]?|movement|shift\w*|relocated|adjusted|advanced|progressed|walked|switched|repositioned|traveled"
    r"|(?:chang\w+|different|another|new) (?:(?:in|their|his|her|its|of) )?(?:position|location|place|spot|direction)s?"
    r"|positions?|locations?|closer|further|farther|turned around",
    "o": r"chang\w+|different\w*|differ\w*|turned|opened|closed",
    "+": r"more|new|newly|another|extra|additional",
    "-": r"fewer|less|lesser",
    "0": r"no one|noone|nobody",
    "N": r"not|no|never|without|none(?: of)?|cannot|(?:is|are|was|were|does|do|did|has|have|can)n ?t",
    "E": r"there(?: (?:now|also|still))? (?:is|are|s|has been|have been)|theres|(?:can|i) see"
    r"|there (?:appears?|seems?) to be",
    "F": r"there (?:was|were)",
    "v": rf"is|are|has|have|can be|be|been|does|do|shows?|contains?|{_SEEN}|(?:appears?|seems?) to",
    "u": r"was|were|had",
    "W": r"with",
    "&": r"and|as well as|along with|plus",
    "|": r"but|while|whereas|where|however|then|versus|vs|although|though|compared (?:to|with)|as opposed to|than",
    "H": r"that|which|who",
    "D": r"the|this|these|those",
    "I": r"they|it|he|she",
    "X": r"between",
    "P": r"next to|close to|in front of|near|nearby|by|beside|besides|behind|along|alongside|around|across|among|at"
    r"|in|on|to|of|from|under|underneath|beneath|over|above|below|into|onto|inside|outside|towards?|through|past|down"
    r"|up|off|surrounding|following|facing|for|against|opposite|wearing|carrying|holding|pushing|connecting|within",
}
NUMBERS = {
    word: n
    for n, word in enumerate(["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"])
}
_PHRASE = re.compile("(?:" + "|".join(f"({pattern})" for pattern in (*COMPOUNDS, *PHRASES.values())) + ")(?= |$)")
_MEANINGS = [*(("T", thing) for thing in COMPOUNDS.values()), *((letter, "") for letter in PHRASES)]
_SPELLED = sorted(
    {*CLASS_OF, "picture", "image", "longer", "disappeared", "appeared", "missing", "moved", "there", "before", "after"}
    | {
        "first",
        "second",
        "replaced",
        "removed",
        "constructed",
        "difference",
        "walking",
        "parking",
        "fewer",
        "gone",
        "built",
    }
)
NOT_THINGS = {"side", "left", "right", "top", "bottom", "middle", "center", "centre", "corner", "front", "back", "end"}
NOT_THINGS |= {
    "picture",
    "image",
    "photo",
    "scene",
    "frame",
    "background",
    "foreground",
    "one",
    "s",
    "lot",
    "area",
    "color",
}


class Phrase(NamedTuple):
    role: str  # a letter of PHRASES; or T for a thing, g for another verb, and . for the rest
    span: Span
    thing: str = ""
    number: int | None = None


def phrases_of(text: str) -> list[Phrase]:
    found = words_of(text)
    words = [_spelled(word[0].lower()) for word in found]
    line, phrases, position, offset = " ".join(words), [], 0, 0
    while position < len(words):
        if position and re.search(r"[.;!?]", text[found[position - 1].end() : found[position].start()]):
            phrases.append(Phrase("!", (position, position)))
        elif position and "," in text[found[position - 1].end() : found[position].start()]:
            phrases.append(Phrase("&", (position, position)))
        match = _PHRASE.match(line, offset)
        matched = match[0] if match else words[position]
        role, thing = _MEANINGS[match.lastindex - 1] if match and match.lastindex else _role(matched)
        end = position + matched.count(" ") + 1
        if matched in ("left", "leaves", "leave") and phrases and phrases[-1].role == "T" and end == len(words):
            role, thing = "d", ""
        if matched == "crossing" and words[end : end + 1] in (["the"], ["a"], ["street"], ["road"]):
            role, thing = "g", ""
        count = int(matched) if matched.isdecimal() and len(matched) < 4 else NUMBERS.get(matched)
        phrases.append(Phrase(role if count is None else ".", (position, end), thing, count))
        position, offset = end, offset + len(matched) + 1
    return phrases


@lru_cache(maxsize=20_000)
def _role(word: str) -> tuple[str, str]:
    from textblob.en import parser
    from textblob.en.inflect import singularize

    if thing := CLASS_OF.get(word) or CLASS_OF.get(singularize(word)) or CLASS_OF.get(word.removesuffix("s")):
        return "T", thing
    tag = parser.find_tags([word])[0][1]
    if word in NOT_THINGS or word.removesuffix("s") in NOT_THINGS:
        return "L", ""  # a place in the picture: it ends a phrase as a thing would, and never changes
    if tag.startswith("NN") and not word.endswith("ing"):
        return "t", singularize(word)
    return "g" if tag.startswith("VB") or word.endswith("ing") else ".", ""


@lru_cache(maxsize=20_000)
def _spelled(word: str) -> str:
    """A word that no dictionary has, as the word of ours that it is nearly."""
    from textblob.en import lexicon

    if len(word) < 4 or not word.isalpha() or word in lexicon or word.removesuffix("s") in CLASS_OF:
        return word
    return next(iter(get_close_matches(word, _SPELLED, 1, 0.78)), word)
