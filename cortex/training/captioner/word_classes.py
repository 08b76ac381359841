"""SMART's parts of speech. The authors' tag file is not released, so a word list and suffixes stand in for it."""

from __future__ import annotations

from cortex.models.vocabulary import SPECIAL

VERB, NOUN, ADJECTIVE, ADVERB, NUMBER, SYMBOL = 4, 5, 6, 7, 13, 14
LISTED = {
    VERB: "is are was were be been has have had became become gone made seem seems remains appears change moves",
    ADJECTIVE: "small tiny large big gray grey red blue green brown purple cyan yellow black white silver dark "
    "metallic shiny matte same different identical other new first second more less fewer present",
    ADVERB: "there longer not now here away also still slightly where",
    8: "and or but",
    9: "it its they their them he his she her who",
    10: "in on of to at by as from with behind before after near into than between towards next",
    11: "the a an no that this these those some another both all which",
    12: "up down out off can could may",
    NUMBER: "one two three four five six seven eight nine ten",
    NOUN: "thing nothing something building parking",
}
CLASS_OF = {word: kind for kind, words in LISTED.items() for word in words.split()}


def word_class(word: str) -> int:
    if word in SPECIAL:
        return SPECIAL.index(word)
    if word in CLASS_OF:
        return CLASS_OF[word]
    if not word.isalpha():
        return NUMBER if word.isdigit() else SYMBOL
    return VERB if word.endswith(("ed", "ing")) else ADVERB if word.endswith("ly") else NOUN
