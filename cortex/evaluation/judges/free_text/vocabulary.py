"""The phrases that the rules know, each with its role in a sentence."""

from __future__ import annotations

import re
from enum import IntEnum, auto
from functools import cache
from itertools import product
from typing import NamedTuple

from cortex.evaluation.judges.free_text.things import COMPOUNDS

ADD, DROP, MOVE, OTHER = "add", "drop", "move", "other"


class Role(IntEnum):
    THING = auto()  # a noun of `things.CLASSES`
    NOUN = auto()  # any other noun
    POSITION = auto()  # "corner", "picture"
    PRONOUN = auto()
    NOBODY = auto()

    THE = auto()
    A = auto()
    NUMBER = auto()
    QUANTITY = auto()  # "a row of"
    DIRECTION = auto()  # "left", "upper"
    VALUE = auto()  # of an aspect: "red", "open"
    COMPARATIVE = auto()  # "larger"
    ASPECT = auto()  # "color", "size"
    FILLER = auto()  # any other word

    BEFORE = auto()  # "in the first picture", "previously"
    AFTER = auto()

    ADDED = auto()
    REMOVED = auto()
    MOVED = auto()
    REBUILT = auto()
    ALTERED = auto()  # a verb that names its aspect: "painted", "shrank"
    DEVELOPED = auto()  # a verb that names its thing: "urbanized", "flooded"
    CHANGED = auto()
    BECAME = auto()  # what follows is new: "replaced by", "turned into"
    REPLACES = auto()  # what follows is old: "replaces", "instead of"
    MORE = auto()
    FEWER = auto()
    SAME = auto()
    BOTH = auto()  # "both images show": what follows only describes
    REST = auto()  # "everything else"

    THERE_IS = auto()
    THERE_WAS = auto()
    IS = auto()
    WAS = auto()
    HAS = auto()  # with an object: "contains", "has a"
    VERB = auto()  # any other verb
    NOT = auto()
    ONLY = auto()

    AND = auto()  # also a comma
    OR = auto()
    BUT = auto()
    EXCEPT = auto()  # what follows is a change: "except", "the only difference is"
    RELATIVE = auto()
    WHERE = auto()
    COMMENT = auto()  # what follows is no new claim: "suggesting", "leaving"
    WITH = auto()
    BETWEEN = auto()
    PREPOSITION = auto()


class Entry(NamedTuple):
    role: Role
    meaning: str = ""  # a thing, an aspect or an axis
    value: str = ""  # of that aspect or axis; for DEVELOPED, what happens to the thing


_PICTURE = "{picture|image|photo|photograph|pic|frame|shot|scene|img|screen|view|version}"
_PICTURES = "{pictures|images|photos|photographs|pics|frames|shots|scenes|views|versions}"
_IN_THE = "{in|on|from|of|at|} {the|}"
_VIEW = "{the|} {view|frame|sight|picture|photo|scene|image}"
_SEEN = "{there|present|visible|seen|shown|here|pictured|found|in view|in sight}"
_APPEAR = "{appear|appears|seem|seems}"
_SPOT = "{position|positions|location|locations|place|places|spot|spots}"
_MAIN = "{only|main|key|primary|sole|one|biggest|major|most|} {notable|noticeable|visible|significant|obvious|real|}"


def _frames(usual: str, others: str, numbers: str, side: str) -> str:
    """The ways of naming one of the two pictures."""
    return f"""{_IN_THE} {{{usual}|{side}|{others}}} {_PICTURE}, {_IN_THE} {{{usual}|{side}}} one,
        {_IN_THE} {side} {{hand|side|hand side}} {_PICTURE}, {_IN_THE} {_PICTURE} {{on|to}} the {side},
        {_IN_THE} {{picture|image|photo|pic|frame}} {{number|no|}} {{{numbers}}}, {{in|from|}} the {{{usual}}}"""


# Phrases are separated by commas, and `expand` reads the braces. The longest phrase wins.
PHRASES = {
    Role.BEFORE: _frames("first|1st|before", "original|previous|earlier|initial|old|older|former", "1|one|a", "left")
    + """, before, previously, earlier, originally, formerly, initially, once, used to {be|}, at first, in the past,
        in the {original|former}""",
    Role.AFTER: _frames(
        "second|2nd|after", "new|newer|next|later|last|latter|final|edited|modified|recent", "2|two|b", "right"
    )
    + ", after, now, afterward, afterwards, currently, in the latter, today",
    Role.QUANTITY: """{group|groups|row|rows|line|lines|lot|lots|number|numbers|pair|pairs|couple|bunch|set|sets|crowd|
        cluster|clusters|piece|pieces|part|parts|series|amount|kind|type|block|blocks|dozen|dozens|plenty|mass|masses|
        patch|patches|area|areas|section|sections|circle|total|some|many|most|much|one|two|three|all|both|several|
        network|stretch|strip|portion|handful|sign|signs|evidence|trace|stack|pile|half|
        majority|flock|herd|grid|collection} of,
        {corner|top|half|end} of {a|an}, a few, several, some, many, any, multiple, numerous""",
    Role.REMOVED: f"""{{disappeared|disappears|vanished|removed|gone}} from the {{first|before|left|original}}
        {_PICTURE}, no longer, not longer, not {_SEEN} {{anymore|any more|any longer}},
        not {{anymore|any more|any longer}},
        anymore, any more, no more, disappear{{|s|ed|ing|ance}}, vanish{{|es|ed|ing}}, gone, missing, absent,
        remov{{e|es|ed|ing|al}}, demolish{{|es|ed|ing}}, destroy{{|s|ed|ing}}, clear{{ed|s}}, felled, departed, razed,
        emptied, leveled, levelled,
        delet{{e|es|ed|ing}}, eras{{e|es|ed|ing}}, eliminat{{e|es|ed}}, bulldozed, uprooted, chopped, harvested,
        {{cut|torn|tore|tear|knocked|pulled|taken|took|take|burned|burnt}} down, {{cut|torn}} off, logged, collapsed,
        {{has|have|had|s}} {{now|since|all|also|}} {{left|exited}}, {{moved|walked|drove|}} out of {_VIEW},
        {{drove|driven|walked|taken|took|take|went|flown|flew|sailed|towed|carried}} {{away|off}}, left the,
        {{take|taken|took|crop|cropped|cut|edit|edited}} out, {{get|got|gets}} rid of, dismantl{{e|es|ed}}, exited,
        lost, loses, {{cleared|stripped|emptied|devoid}} of, lacks, nowhere to be {{seen|found}},
        {{loss|removal|demolition|disappearance|absence|destruction|clearing|clearance|departure|deletion}} of,
        demolition, removals, loss""",
    Role.ADDED: f"""appear{{|s|ed|ing}}, built, build, builds, constructed, erected, add{{|s|ed|ing}}, arrive{{|s|d}},
        {{show|shows|showed|shown|showing|turned|popped|pops}} up, emerge{{|s|d}}, entered, enters, put up, set up,
        {{came|come|comes}} {{into|in|up}}, {{spring|springs|sprang|sprung}} up, planted, established, created, joined,
        {{moved|walked|drove|pulled|come|came|comes}} {{in|into}} {_VIEW}, occur, occurs, formed, forms,
        insert{{|s|ed}},
        install{{|ed}}, introduce{{|s|d}}, {{been|newly}} {{placed|put|hung|parked|laid|dug|drawn}}, gained, gains,
        laid, dug, excavated, gone up, sprouted, materialized, addition, additions, let there be,
        {{there|it}} should be,
        {{addition|construction|appearance|arrival|emergence|installation|introduction|creation|presence}} of""",
    Role.MOVED: f"""move{{|s|d|ment|ments}}, shift{{|s|ed|ing}}, relocate{{|d}}, adjusted, advanced, progressed,
        walked, switched, reposition{{|ed}}, traveled, travelled, displaced, rearranged, slid, rolled, drifted,
        pushed, dragged, stepped, {{change|changes|changed|changing|different|another|new|swapped|switched}}
        {{in|their|his|her|its|of|}} {_SPOT}, {{change|changed|different}} {{direction|directions}},
        position, positions, location, locations, closer, further, farther, nearer, turned around, elsewhere,
        {{more|less}} {{spread|scattered|dispersed|apart|together|clustered|bunched|grouped|spaced|separated|
        huddled|gathered|centered|forward|tightly|closely|widely}}, more {{to|toward|towards}} the,
        {{have|has}} {{spread out|scattered|dispersed|gathered|separated|split up}}, somewhere else""",
    Role.REBUILT: """rebuilt, rebuild, reconstructed, renovated, completed, resurfaced, upgraded, finished,
        {widened|extended|expanded|broadened|lengthened}, {expansion|extension|widening} {of|}""",
    Role.BECAME: """{replaced|substituted|occupied|covered|taken over|swapped|exchanged|filled|dotted|lined|
        flanked|packed|crowded}
        {by|with}, full of, {turned|given} over to,
        {swapped|exchanged|substituted|cleared} for, {give|gives|gave|given|giving} way to,
        {make|makes|made|making} {way|room} for, become, becomes, became, home to, {changed|change|changes} to,
        {turn|turns|turned|turning|change|changes|changed|transform|transforms|transformed|convert|converted|built|
        made|evolved|grown} into, {converted|transformed|transitioned} to""",
    Role.REPLACES: """replac{e|es|ed|ing}, in {the|} place of, instead of, rather than, swap, substitute,
        {take|takes|took|taken|taking} the place of""",
    Role.CHANGED: """chang{e|es|ed|ing}, different, differently, differ{|s|ed|ence|ences}, turn{|s|ed}, alter{|ed},
        modif{y|ied|ication|ications}, alteration{|s}, transform{|ed|ation}, converted, convert, variation{|s},
        varies, vary, discrepanc{y|ies}, happened, make, adjust, transitioned, {gone|went|goes} from""",
    Role.MORE: """more, new, newly, another, extra, additional, increas{e|es|ed|ing} {in|}, {rose|risen}, doubled,
        {greater|higher|larger} number of, denser, {growth|rise} {in|of}, multiplied""",
    Role.FEWER: """fewer, less, lesser, decreas{e|es|ed|ing} {in|}, reduc{e|es|ed}, {reduction|decline|drop} {in|of},
        declined, diminished, dwindled, thinned, sparser, {lower|smaller} number of, not as many,
        {fell|dropped} from""",
    Role.SAME: f"""unchanged, identical, unaltered, unmodified, untouched, undisturbed, unaffected, unmoved, intact,
        indistinguishable, alike, {{the|}} same, {{remain|remains|remained|stay|stays|stayed}} {{constant|consistent|
        stable|static|put|in place|as}}, {{is|are|look|looks}} {{consistent|static|stable}}, duplicates,
        {{the|their|its}} {{same|original}} {_SPOT}, {{as|where}} {{it|they}} {{was|were}}, still {{there|present|
        visible|in place|standing}}, {{match|matches}} {{exactly|perfectly|each other}}, as before, preserved,
        {{keep|keeps|kept|retain|retains|retained|maintain|maintains|maintained}} {{its|their}}, {_PICTURES} match""",
    Role.BOTH: f"""{{in|}} {{both|either|each}} {{of|}} {{the|}} {{two|}} {_PICTURES}, in {{either|each}} {_PICTURE},
        in both, both {{show|depict|contain|feature|have}}, {{the|these}} {{two|}} {_PICTURES} {{show|depict|capture|
        feature|contain}}, remain, remains, stays, stay, similar""",
    Role.REST: """{the|} rest {of|}, {everything|all|nothing|anything|much|little} else, otherwise, elsewhere in,
        {all|the|all the|no|any|every} {other|remaining}, no further, the remainder""",
    Role.NOBODY: "no one, noone, nobody",
    Role.NOT: """not, no, never, without, none {of|}, cannot, neither, nothing, zero, hardly any, unable to,
        {isn|aren|wasn|weren|doesn|don|didn|hasn|haven|can|couldn} t,
        isnt, arent, wasnt, werent, doesnt, dont, didnt, hasnt, havent, cant""",
    Role.THERE_IS: f"""there {{also|still|}} {{is|are|s|has been|have been}}, theres, {{can|i|we}} see,
        there {_APPEAR} to be, i {{notice|observe|noticed|observed}}""",
    Role.THERE_WAS: "there {was|were|had been}",
    Role.IS: f"""is, are, has, have, can be, be, been, being, does, do, show, shows, {_SEEN}, {_APPEAR} to {{be|have}},
        seem, seems, look, looks, should, depicts, reveals, gets, got, it {_APPEAR} {{that|}}, it looks like""",
    Role.WAS: "was, were, had",
    Role.HAS: """contain, contains, features, includes, hosts, holds, wears, wear, hold, carry, carries, boasts,
        accommodates,
        {undergone|underwent|experienced}""",
    Role.ONLY: "only",
    Role.WITH: "with, featuring, containing, comprising, consisting of",
    Role.AND: "and, as well as, along with, together with, plus, including, such as, so, because, namely",
    Role.OR: "or, nor",
    Role.BUT: """but, while, whilst, whereas, however, then, versus, vs, although, though, yet, than, unlike,
        compared {to|with}, as opposed to, {in comparison|in contrast|relative} {to|with}, despite""",
    Role.EXCEPT: f"""except {{for|that|}}, {{apart|aside}} from, other than, save for, with the exception of,
        excluding, barring, but for, not counting,
        the {_MAIN} {{difference|change|differences|changes}} {{is|are|was|being|involves|include|lies in|is in}},
        differ {{only|}} in""",
    Role.RELATIVE: "that, which, who, what",
    Role.WHERE: "where",
    Role.COMMENT: """indicating, suggesting, exposing, revealing, leaving, reflecting, implying, giving, creating,
        resulting in, making, due to, because of, caused by, owing to, which {suggests|indicates|means}, as if""",
    Role.THE: "the, this, these, those, its, his, her, their",
    Role.A: "a, an",
    Role.PRONOUN: "they, it, he, she",
    Role.BETWEEN: "between",
    Role.PREPOSITION: """next to, close to, in front of, on top of, adjacent to, near, nearby, by, beside, besides,
        behind, along, alongside, around, across, among, at, in, on, to, of, from, under, underneath, beneath, over,
        above, below, into, onto, inside, outside, toward, towards, through, past, down, up, off, surrounding,
        following, facing, for, against, opposite, wearing, carrying, holding, pushing, connecting, within, atop,
        throughout, upon, beyond, amid, bordering, overlooking, riding, during, like, as""",
    Role.FILLER: """not only, nothing but, in addition, at once, more or less, make sure, sure, yes, okay, overall,
        let me, let s, s,
        main, key, slight, minor, major, subtle, primary, significant, notable, noticeable, obvious, apparent, little,
        original, former, existing, present day, aerial, satellite, rural, vacant, bare, barren, single, total""",
}
# These words are skipped, so that they split no phrase: "the only difference (between the two images) is".
ASIDES = re.compile(
    r"\b(?:(?:between|across) (?:the |these )?(?:two |2 |before and after |first and (?:the )?second )?"
    rf"(?:{_PICTURES[1:-1]}|(?<=second )(?:{_PICTURE[1:-1]}))"
    r"|between them|between the two(?=$| (?:is|are|has|have|seems?|looks?)\b)|before and after|please"
    r"|(?:can|could|would) you|(?:that )?i (?:can|could) (?:see|detect|find|spot|identify|tell|notice)|exactly|clearly"
    r"|essentially|virtually|basically|apparently|largely|entirely|completely|also|just)\b"
)

# Verbs that say which thing came or went: (thing, kind).
DEVELOPMENTS = {
    ("development", ADD): """developed, redeveloped, {urbaniz|urbanis|industrializ}{ed|ation},
        built {up|over|upon|out|on}, to {residential|urban|suburban},
        development, developments, redevelopment, under construction, construction {work|activity},
        {urban|residential|suburban} {growth|expansion|sprawl}, {more|become|became} {urban|residential|suburban}""",
    ("paving", ADD): "paved {over|}, asphalted, surfaced, tarmacked, concreted",
    ("water", ADD): "flooded, inundated, submerged, flooding",
    ("water", DROP): "dried {up|out}, drained",
    ("vegetation", DROP): "deforested, deforestation, denuded",
    ("vegetation", ADD): "reforested, afforested, replanted, revegetated, overgrown, greener, reforestation",
}

COLORS = {
    "red": "red, maroon, crimson, burgundy, scarlet, reddish",
    "orange": "orange",
    "yellow": "yellow, gold, golden, yellowish",
    "green": "green, olive, greenish",
    "cyan": "cyan, teal, turquoise, aqua",
    "blue": "blue, navy, bluish",
    "purple": "purple, violet, lilac, magenta",
    "pink": "pink",
    "brown": "brown, tan, beige, bronze, brownish",
    "gray": "gray, grey, silver, grayish",
    "black": "black",
    "white": "white",
    "colorless": "black and white, grayscale, greyscale, monochrome, sepia",
}
UP, DOWN = "more", "less"
# By aspect: the nouns for it, and by value the adjectives, the comparatives and the verbs.
ASPECT_NOUNS = {
    "color": "color, colour, colors, colours, hue, shade, tint, coloring, colouring",
    "material": "material, texture, finish",
    "size": "size, height, width, length, scale",
    "light": "brightness, lighting, illumination, exposure",
    "pose": "pose, posture, orientation, stance, expression",
    "contrast": "contrast",
    "saturation": "saturation, vibrance",
    "sharpness": "sharpness, focus, clarity",
    "": "appearance",
}
VALUES = {
    **{("color", color): words for color, words in COLORS.items()},
    ("material", "metal"): "metal, metallic, shiny, glossy, reflective, steel, chrome, polished",
    ("material", "rubber"): "rubber, matte, rubbery, dull, non {reflective|metallic}",
    ("material", "wood"): "wooden",
    ("material", "brick"): "brick",
    ("state", "open"): "open, ajar",
    ("state", "closed"): "closed, shut, folded",
    ("state", "empty"): "empty",
    ("state", "full"): "full",
    ("state", "broken"): "broken, damaged, cracked",
    ("light", UP): "bright, lit, illuminated, sunny",
    ("light", DOWN): "dark, dim, unlit",
    ("size", UP): "large, big, huge",
    ("size", DOWN): "small, tiny",
    ("sharpness", DOWN): "blurry, out of focus",
    ("pose", ""): "upside down, sideways, upright, on its side",
}
COMPARATIVES = {
    ("size", UP): """{twice|times} as {large|big|tall|wide|long},
        higher, larger, bigger, taller, wider, longer, thicker, broader""",
    ("size", DOWN): "smaller, shorter, narrower, thinner, tinier",
    ("light", UP): "brighter, lighter, sunnier, more {brightly|bright}, better lit",
    ("light", DOWN): "darker, dimmer, gloomier, more {dimly|dim}, less {brightly|bright}",
    ("sharpness", UP): "sharper, clearer, crisper",
    ("sharpness", DOWN): "blurrier, softer",
    ("saturation", UP): "more {colorful|colourful|vivid|vibrant|saturated}",
    ("saturation", DOWN): "less {colorful|colourful|vivid|vibrant|saturated}, duller, paler",
    ("color", ""): "warmer, cooler, redder, bluer",
    ("material", "metal"): "shinier, glossier, more {reflective|shiny|metallic}",
    ("material", "rubber"): "less {reflective|shiny|metallic}",
}
ALTERATIONS = {
    ("color", ""): "painted, repaint{|ed}, recolor{|ed}, recolour{|ed}, dye{|d}, tinted, colorize{|d}",
    ("size", UP): """enlarge{|s|d}, grown, grew, grow, grows, {scale|scaled|sized} up, swollen, inflated, widen,
        expand, stretch{|ed},
        {increase|increases|increased|doubled|expanded|grown|grew} in {size|height|width|length}""",
    ("size", DOWN): """shrink, shrinks, shrank, shrunk, shrunken, {scale|scaled} down, narrowed, shorten{|ed},
        deflated, {decrease|decreases|decreased|reduced} in {size|height|width|length}""",
    ("size", ""): "resize{|d}",
    ("light", UP): "brighten{|s|ed}, lighten{|s|ed}, {turn|turned|switch|switched} on, {light|lit|lights} up",
    ("light", DOWN): "darken{|s|ed}, dimmed, {turn|turned|switch|switched} off",
    ("pose", ""): """rotate{|s|d}, tilt{|s|ed}, flip{|s|ped}, mirrored, bent, toppled,
        {knocked|tipped|fallen|turned} over, overturned, straighten{|ed},
        {turned|turns|turn} {to face|toward|towards|away|sideways}, {turned|turns} {his|her|their|its} {head|back|body},
        {facing|faces|looking|looks|pointing|points} {the other|the opposite|a different|another} {way|direction}""",
    ("pose", "raised"): "raise{|s|d}, lifted, stood up",
    ("pose", "lowered"): "lowered, {sat|lain|knelt|crouched} down",
    ("material", "rubber"): "{lost|loses} its {shine|sheen|gloss|luster|shininess}",
    ("state", "open"): "opened, opens, unfolded",
    ("state", "closed"): "closes",
    ("sharpness", UP): "sharpen{|s|ed}",
    ("sharpness", DOWN): "blur{|s|red}",
    ("saturation", UP): "saturate{|d}",
    ("saturation", DOWN): "desaturate{|d}, faded",
    ("framing", UP): "cropped, {zoom|zoomed} in {on|}",
    ("framing", DOWN): "{zoom|zoomed} out",
}
# What these words mean at the start of an instruction, as in "close the door".
INSTRUCTIONS = {
    **dict.fromkeys(("put", "place", "draw", "include", "hang", "attach", "give", "create"), Entry(Role.ADDED)),
    **dict.fromkeys(("clear", "hide", "cut", "drop", "lose"), Entry(Role.REMOVED)),
    **dict.fromkeys(("paint", "color", "colour", "tint"), Entry(Role.ALTERED, "color")),
    **dict.fromkeys(("boost", "enhance", "raise"), Entry(Role.MORE)),
    **dict.fromkeys(("let", "have"), Entry(Role.CHANGED)),
    "mirror": Entry(Role.ALTERED, "pose"),
    "lower": Entry(Role.FEWER),
    "open": Entry(Role.ALTERED, "state", "open"),
    "close": Entry(Role.ALTERED, "state", "closed"),
    "dim": Entry(Role.ALTERED, "light", DOWN),
    "crop": Entry(Role.ALTERED, "framing", UP),
}

DIRECTIONS = {
    ("across", "left"): "left {hand|}, leftmost, west, western, leftward, leftwards",
    ("across", "right"): "right {hand|}, rightmost, east, eastern, rightward, rightwards",
    ("height", "top"): "top, upper, topmost, north, northern, upward, upwards",
    ("height", "bottom"): "bottom, lower, south, southern, downward, downwards",
    ("depth", "front"): "front, forward, forwards",
    ("depth", "back"): "back, rear, backward, backwards",
    ("center", "center"): "center, centre, middle, central",
    ("corner", "top left"): "{northwest|northwestern}",
    ("corner", "top right"): "{northeast|northeastern}",
    ("corner", "bottom left"): "{southwest|southwestern}",
    ("corner", "bottom right"): "{southeast|southeastern}",
}
NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
NUMBERS = {word: number for number, word in enumerate(NUMBER_WORDS.split())}


def expand(phrases: str) -> list[tuple[str, ...]]:
    """The words of each phrase. "{in|on|} top, add{|ed}" is: in top, on top, top, add, added."""
    expanded = []
    for phrase in " ".join(phrases.split()).replace("| ", "|").split(","):
        choices = [piece.split("|") for piece in re.split(r"[{}]", phrase)]
        expanded += [tuple("".join(chosen).split()) for chosen in product(*choices)]
    return expanded


@cache
def entries() -> dict[tuple[str, ...], Entry]:
    """Every phrase, by its words."""
    tables = [(Entry(role), phrases) for role, phrases in PHRASES.items()]
    tables += [(Entry(Role.THING, thing), phrases) for thing, phrases in COMPOUNDS.items()]
    tables += [(Entry(Role.ASPECT, aspect), phrases) for aspect, phrases in ASPECT_NOUNS.items()]
    for role, table in (
        (Role.DEVELOPED, DEVELOPMENTS),
        (Role.VALUE, VALUES),
        (Role.COMPARATIVE, COMPARATIVES),
        (Role.ALTERED, ALTERATIONS),
        (Role.DIRECTION, DIRECTIONS),
    ):
        tables += [(Entry(role, *key), phrases) for key, phrases in table.items()]
    return {words: entry for entry, phrases in tables for words in expand(phrases)}
