"""Writes a fact as vision-language models and people do: other orders, synonyms, filler and unknown words.

A template chooses among `(a|b|c)`, keeps `[a]` half of the time, and fills `{name}` from RULES or from the fact.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from random import Random

from cortex.clevr.graph import ATTRIBUTES, RELATIONS
from cortex.clevr.sentences import Fact, plain_sentence

UNKNOWN = "xyzzy"  # stands for every word that the vocabulary lacks
OPPOSITE = {"left": "right", "right": "left", "front": "behind", "behind": "front"}

ADJECTIVES = {
    "small": "small|small|tiny|little|smaller|smallest|miniature|mini|smallish|compact|petite|small-sized|diminutive",
    "large": "large|large|big|huge|larger|bigger|largest|biggest|sizable|sizeable|giant|massive|bulky|large-sized",
    "gray": "gray|gray|grey|grey|silver|silvery|grayish|greyish|slate|charcoal",
    "red": "red|red|red|crimson|scarlet|reddish|maroon|ruby",
    "blue": "blue|blue|blue|navy|navy blue|royal blue|bluish|cobalt|azure|sapphire",
    "green": "green|green|green|emerald|greenish|lime|forest green|olive",
    "brown": "brown|brown|brown|bronze|tan|copper|brownish|chocolate|beige",
    "purple": "purple|purple|purple|violet|magenta|lavender|purplish|lilac",
    "cyan": "cyan|cyan|cyan|teal|turquoise|aqua|light blue|blue-green|aquamarine",
    "yellow": "yellow|yellow|yellow|gold|golden|yellowish|mustard|amber",
    "rubber": "rubber|rubber|matte|matte|matt|dull|rubbery|non-reflective|non-shiny|non-metallic|plastic|matte rubber",
    "metal": "metal|metal|metallic|metallic|shiny|shiny|glossy|reflective|polished|chrome|steel|shiny metal|gleaming"
    "|shiny metallic|mirror-like|lustrous",
    "cube": "cubic|cubical|cube-shaped|square|boxy|box-shaped|rectangular",
    "sphere": "spherical|round|sphere-shaped|ball-shaped",
    "cylinder": "cylindrical|cylinder-shaped|tubular",
}
NOUNS = {
    "cube": "cube|cube|cube|block|block|box|cuboid|brick",
    "sphere": "sphere|sphere|sphere|ball|ball|orb|globe",
    "cylinder": "cylinder|cylinder|cylinder|cylinder|tube|can|drum|column|pillar",
}
# How each attribute is said after the noun, and as a clause of its own.
AFTER_NOUN = {
    "size": "{word} in size|of {word} size|(that|which) is {word}",
    "color": "{word} in (color|colour)|(colored|coloured|painted|in) {word}|(with a|of) {word} (color|colour|hue|tone)"
    "|(that|which) is {word}",
    "material": "(made of|made from|made out of|of|in) {word} [material]|(that|which) (is|looks) {word}"
    "|(with|having) a {word} (finish|surface|texture|look|sheen|appearance)",
}
AS_CLAUSE = {
    "size": "{word}|{word}|{word} in size|{degree} {word}",
    "color": "{word}|{word}|{word} in color|colored {word}",
    "material": "{word}|{word}|made of {word}|has a {word} (surface|finish|texture)",
}
# "The subject is ... the landmark."
PREPOSITIONS = {
    "left": "left of|(to|on|at) the left of|(on|to) the (left|left-hand) side of|(further|farther) left than"
    "|leftward of",
    "right": "right of|(to|on|at) the right of|(on|to) the (right|right-hand) side of|(further|farther) right than"
    "|rightward of",
    "front": "in front of|in front of|ahead of|before|(closer|nearer) to the (camera|viewer) than|to the front of",
    "behind": "behind|behind|in back of|(at|to) the (back|rear) of|beyond|(further|farther) (back|away) than"
    "|(further|farther) from the (camera|viewer) than",
}
# "The landmark has the subject ..."
BESIDE_IT = {
    "left": "(to|on) its left [side]|to the left of it|left of it",
    "right": "(to|on) its right [side]|to the right of it|right of it",
    "front": "in front of it|ahead of it",
    "behind": "behind it|at its back",
}
RULES = {
    "article": "the|the|the|a|a|an|one|another|this|a single",
    "thing": "object|object|thing|item|shape|one|solid",
    "degree": "rather|fairly|quite|very|relatively|somewhat",
    "extra": "bright|dark|deep|vivid|smooth|solid|plain|single|simple|prominent|upright|3d|vibrant|distinct|short|tall"
    "|second|other|nearby|lone|geometric|" + "|".join([UNKNOWN] * 6),
    "is": f"is|is|is|sits|stands|lies|rests|appears|can be seen|can be found|(is|was) {{placed}}|is {{placed}}"
    f"|{UNKNOWN}",
    "placed": "located|positioned|placed|situated|sitting|standing|lying|resting|found|seen|set|visible|shown",
    "nearly": "||||just|directly|slightly|immediately|a bit|a little|somewhere|partly|partially hidden|right",
    "there": "there is|there is|there's|we (see|can see|have|find)|i (see|can see|notice)|you (can see|will find|see)"
    "|one can see|the (image|scene|picture|photo|render) (shows|contains|has|features|depicts|includes)|here is|notice",
    "where": "in (the|this) (image|scene|picture|photo|frame|view)"
    "|in the (foreground|background|center|middle|distance)"
    "|(on|at|towards|toward) the (left|right) [side] [of the (image|scene|frame)]|(at|near|in) the (back|front|edge)"
    "|in the (top|bottom|upper|lower) (left|right) [corner]|on (the|a) [(gray|grey|flat)] (floor|ground|table|surface)"
    "|against a [plain] (gray|grey) background",
    "opening": "{where}|{where}|also|additionally|furthermore|next|finally|first|then|meanwhile|moreover|notably|here"
    f"|looking closely|as far as i can tell|it (seems|looks like|appears) that|object (1|2|3|4|5) :"
    f"|{UNKNOWN} {UNKNOWN}",
    "closing": "{where}|{where}|[and] (casts|casting) a [soft] shadow|close by|nearby|as well|too|at some distance"
    f"|as seen (by|from) the camera|and (stands out|catches the eye|reflects the light)"
    f"|{UNKNOWN} the {UNKNOWN} {UNKNOWN}"
    "|among the other objects|which is clearly visible|from this angle",
    "near": "next to|near|close to|beside|adjacent to|alongside|far from|not far from|grouped with|in proximity to",
}
ALONE = (
    "{there} {subject}|{there} {subject}|{subject}|{subject} {is} {where}|{subject} is (present|visible|shown|there)"
    "|{where} [,] {is} {subject}|(one|another) (object|thing|item) is {subject}|{head} is {clauses}"
    "|{label} : {clauses} [, {placed} {where}]|{label} : {subject}|{label} : this {noun} is {clauses}"
    "|{subject} {is} {near} {unrelated}|{near} {unrelated} [,] {is} {subject}|{there} {subject} {near} {unrelated}"
)
RELATED = (
    "{subject} {is} {relation} {landmark}|{subject} {is} {relation} {landmark}|{subject} {is} {relation} {landmark}"
    "|{subject} [,] [{placed}] {relation} {landmark}|{there} {subject} [,] [{placed}] {relation} {landmark}"
    "|{there} {subject} [,] (that|which|and it|; it) {is} {relation} {landmark}"
    "|[{placed}] {relation} {landmark} [,] {is} {subject}|{relation} {landmark} [,] {there} {subject}"
    "|{relation} {landmark} (,|:) {subject} [{is}]|(it is|it's) {subject} that {is} {relation} {landmark}"
    "|{head} is {clauses} (and|, and|; it|. it|and it|,) {is} {relation} {landmark}"
    "|{head} [(that|which) {is}] {relation} {landmark} is {clauses}"
    "|{label} : {clauses} , [{placed}] {relation} {landmark}|{label} : this {noun} {is} {relation} {landmark}"
    "|(the object|the thing|what is|what stands) {relation} {landmark} is {subject}"
    "|{subject} (has|with|, with) {landmark} [{placed}] {opposite}"
)
EMPTY = (
    "the (background|floor|ground|surface) is [a] [plain] (gray|grey|neutral|white)|it {is} {where}"
    "|{there} (several|three|four|five|six|many|various) [(geometric|colorful|3d)] (objects|shapes|items) [{where}]"
    "|the (lighting|light) is soft [and casts shadows]|the objects are (arranged|scattered|grouped) {where}"
    f"|here is a (description|list) of the (image|objects)|{UNKNOWN} {UNKNOWN} [{UNKNOWN}]|the {UNKNOWN} is {UNKNOWN}"
)
SHARE_WITH_OPENING = SHARE_WITH_CLOSING = 0.15
SHARE_WITH_UNKNOWN_WORD = 0.2
_TOP_LEVEL_BAR = re.compile(r"\|(?![^()]*\))")
_INNERMOST = re.compile(r"\(([^()\[\]]*)\)|\[([^()\[\]]*)\]")
_FIELD = re.compile(r"\{(\w+)\}")


def known_text() -> str:
    """Text that holds every word that a sentence can have."""
    tables = (ADJECTIVES, NOUNS, AFTER_NOUN, AS_CLAUSE, PREPOSITIONS, BESIDE_IT, RULES)
    templates = [ALONE, RELATED, EMPTY, "colored coloured shaped like", *(text for t in tables for text in t.values())]
    return _FIELD.sub(" ", " ".join(templates)).replace(UNKNOWN, " ")


def random_fact(random: Random) -> Fact:
    def attributes() -> dict[str, str]:
        return {name: random.choice(values) for name, values in ATTRIBUTES.items()}

    if random.random() < 0.3:
        return Fact(attributes())
    return Fact(attributes(), random.choice(RELATIONS), attributes())


def with_less_detail(fact: Fact, random: Random, keep: float) -> Fact:
    """Each attribute, and the relation, stays with the probability `keep`."""

    def some(attributes: Mapping[str, str]) -> dict[str, str]:
        return {name: value for name, value in attributes.items() if random.random() < keep}

    if random.random() < keep:
        return Fact(some(fact.subject), fact.relation, some(fact.landmark))
    return Fact(some(fact.subject))


def empty_sentence(random: Random) -> str:
    """One that is about no object."""
    return _expand(EMPTY, random)


def reworded(fact: Fact, random: Random) -> str:
    """A sentence that says exactly `fact`."""
    if len(fact.subject) == len(ATTRIBUTES) == len(fact.landmark) and random.random() < 0.05:
        return plain_sentence(fact)
    template = _choose(RELATED if fact.relation else ALONE, random)
    if random.random() < SHARE_WITH_OPENING:
        template = "{opening} [,] " + template
    if random.random() < SHARE_WITH_CLOSING:
        template += " [,] {closing}"
    words = _expand(template, random, _fields(fact, template, random)).split()
    while random.random() < SHARE_WITH_UNKNOWN_WORD:
        words.insert(random.randrange(len(words) + 1), UNKNOWN)
    return " ".join(words)


def _fields(fact: Fact, template: str, random: Random) -> dict[str, str]:
    shape = fact.subject.get("shape")
    fields = {"noun": _noun(shape, random)}
    if "{clauses}" in template:
        # Some attributes stand before the noun, and the others in the clauses.
        in_clauses = {name: value for name, value in fact.subject.items() if name != "shape" and random.random() < 0.75}
        in_head = {name: value for name, value in fact.subject.items() if name not in in_clauses}
        fields["clauses"] = _clauses(in_clauses, random)
        fields["label"] = _noun_phrase(in_head, random)
        fields["head"] = "{article} " + fields["label"]
    else:
        fields["subject"] = _with_article(_noun_phrase(fact.subject, random), random)
        fields["label"] = fields["noun"] if "{subject}" in template else _noun_phrase(fact.subject, random)
    if "{unrelated}" in template:  # "next to" names no direction, so its object is no landmark
        fields["unrelated"] = "{article} " + _noun_phrase(with_less_detail(random_fact(random), random, 0.8)[0], random)
    if fact.relation:
        fields["relation"] = "{nearly} " + _choose(PREPOSITIONS[fact.relation], random)
        fields["opposite"] = _choose(BESIDE_IT[OPPOSITE[fact.relation]], random)
        fields["landmark"] = _with_article(_noun_phrase(fact.landmark, random), random)
    return fields


def _with_article(phrase: str, random: Random) -> str:
    return "{article} " + phrase if random.random() < 0.92 else phrase


def _noun(shape: str | None, random: Random) -> str:
    if not shape:
        return _expand("{thing}", random)
    if random.random() < 0.15:
        return _expand(f"({ADJECTIVES[shape]}) {{thing}}|{{thing}} shaped like a ({NOUNS[shape]})", random)
    return _choose(NOUNS[shape], random)


def _noun_phrase(attributes: Mapping[str, str], random: Random) -> str:
    names = [name for name in attributes if name != "shape"]
    if random.random() < 0.5:
        random.shuffle(names)
    noun = _noun(attributes.get("shape"), random)
    words = {name: _choose(ADJECTIVES[attributes[name]], random) for name in names}
    style = random.random()
    if style < 0.12 and names:  # "a cube that is red and small", "a cube, red and small,"
        clauses = _clauses({name: attributes[name] for name in names}, random)
        return _expand(f"{noun} (that is|which is|, which is|,|:|-|) {clauses} [,]", random)
    late = [name for name in names if style < 0.4 and random.random() < 0.5]
    before = [words[name] for name in names if name not in late]
    if random.random() < 0.15:
        before.insert(random.randrange(len(before) + 1), _expand("{extra}|{extra}|{degree}", random))
    if "color" in words and "color" not in late and random.random() < 0.08:
        before[before.index(words["color"])] += _choose("-colored| colored|-coloured", random)
    after = [_expand(AFTER_NOUN[name], random, {"word": words[name]}) for name in late]
    return f"{random.choice((' ', ' ', ' ', ' , ')).join(before)} {noun} {random.choice((' ', ' and ')).join(after)}"


def _clauses(attributes: Mapping[str, str], random: Random) -> str:
    clauses = [
        _expand(AS_CLAUSE[name], random, {"word": _choose(ADJECTIVES[value], random)})
        for name, value in attributes.items()
    ]
    random.shuffle(clauses)
    if len(clauses) < 2:
        return clauses[0] if clauses else _expand("{extra}", random)
    return " , ".join(clauses[:-1]) + _choose(" and | , | , and ", random) + clauses[-1]


def _choose(template: str, random: Random) -> str:
    """One of a template's alternatives, with its brackets resolved."""

    def resolve(found: re.Match[str]) -> str:
        if found[1] is not None:
            return random.choice(found[1].split("|"))
        return found[2] if random.random() < 0.5 else ""

    text = random.choice(_alternatives(template))
    while _INNERMOST.search(text):
        text = _INNERMOST.sub(resolve, text)
    return text


@lru_cache(maxsize=256)
def _alternatives(template: str) -> list[str]:
    return _TOP_LEVEL_BAR.split(template)


def _expand(template: str, random: Random, fields: Mapping[str, str] | None = None) -> str:
    def fill(found: re.Match[str]) -> str:
        rule = fields[found[1]] if fields and found[1] in fields else RULES[found[1]]
        return _expand(rule, random, fields)

    return _FIELD.sub(fill, _choose(template, random))
