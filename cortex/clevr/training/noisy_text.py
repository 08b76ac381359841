"""The describer's sentences as other writers would give them: reworded, with mistakes, or edited by a person."""

from __future__ import annotations

from random import Random
from typing import NamedTuple

import numpy as np
import torch

from cortex.clevr.graph import PairGraph
from cortex.clevr.sentences import fact_of
from cortex.clevr.training import wordings
from cortex.clevr.training.map_truth import NO_OBJECT
from cortex.data.changes import NO_CHANGE
from cortex.data.inputs import SIDES
from cortex.storage.digests import code_digest
from cortex.systems.frozen import FrozenParts
from cortex.training.captioner.arrays import ImageList, TextArrays, encode_sentences
from cortex.training.config import TrainConfig

DETAIL = (1.0, 0.85)  # each sentence is reworded once for each: how likely an attribute is to be named
FILLERS = 64  # sentences that are about no object


class Statement(NamedTuple):
    sentence: int  # its number in the text arrays
    subject: int  # its object in the scene graph, or NO_OBJECT


Statements = tuple[list[Statement], list[Statement]]  # about the before image, and the after image


class NoisyText:
    def __init__(self, images: ImageList, text: TextArrays, parts: FrozenParts, config: TrainConfig) -> None:
        """Adds the vectors of the fillers and of each rewording to `text`, after those of its own sentences."""
        self.config = config
        self.count = len(text.vectors)
        if not (config.reworded_share or config.wrong_sentence_share):
            return

        def encode() -> np.ndarray:
            random = Random(0)
            sentences = [wordings.empty_sentence(random) for _ in range(FILLERS)]
            for keep in DETAIL:
                facts = (wordings.with_less_detail(fact_of(sentence), random, keep) for sentence in text.sentences)
                sentences += [wordings.reworded(fact, random) for fact in facts]
            return encode_sentences(parts, sentences)

        assert parts.text
        vectors = images.array("reworded", (text.sentences, parts.text.id, code_digest(__name__)), encode)
        text.vectors = torch.cat([text.vectors, torch.from_numpy(vectors).to(text.vectors.device)])

    @property
    def originals(self) -> list[int | None]:
        """For each added vector, the sentence that it rewords."""
        return [*[None] * FILLERS, *list(range(self.count)) * len(DETAIL)]

    def with_mistakes(self, statements: Statements, random: Random) -> Statements:
        """Sometimes one image loses a sentence, or gains a false one or a filler."""
        if random.random() >= self.config.wrong_sentence_share:
            return statements
        affected = random.choice(statements)
        mistake = random.choice(("missing", "false", "filler"))
        if mistake == "false":
            affected.append(Statement(random.randrange(self.count), NO_OBJECT))
        elif mistake == "filler":
            affected.append(Statement(self.count + random.randrange(FILLERS), NO_OBJECT))
        elif affected:
            affected.pop(random.randrange(len(affected)))
        return statements

    def reworded(self, statements: Statements, random: Random) -> Statements:
        if random.random() >= self.config.reworded_share:
            return statements
        offset = FILLERS + self.count * (1 + random.randrange(len(DETAIL)))

        def reword(statement: Statement) -> Statement:
            is_filler = statement.sentence >= self.count
            return statement if is_filler else statement._replace(sentence=statement.sentence + offset)

        return list(map(reword, statements[0])), list(map(reword, statements[1]))


def edited_statements(statements: Statements, graph: PairGraph) -> Statements | None:
    """As if a person had copied one image's sentences and edited the one about the changed object.

    None where words alone cannot show the change: a move, or an object that the describer missed.
    """
    if graph.change == "move":
        return None
    if graph.change == NO_CHANGE:
        return statements[0], list(statements[0])
    about_change = [[one for one in side if one.subject == graph.index] for side in statements]
    if any(graph.changed(side) and not found for side, found in zip(SIDES, about_change, strict=True)):
        return None
    source = SIDES.index(graph.subject_side)
    copy = []
    for statement in statements[source]:
        if statement.subject == NO_OBJECT:
            copy.append(statement)
        elif statement.subject != graph.index:
            counterpart = graph.counterpart(graph.subject_side, statement.subject)
            copy.append(Statement(statement.sentence, NO_OBJECT if counterpart is None else counterpart))
    if graph.new_value:
        copy += about_change[1 - source]
    return (statements[0], copy) if source == 0 else (copy, statements[1])
