"""Signs in captions that they were written for another dataset. Ids cannot tell: many datasets count from 0."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from itertools import islice

from cortex.clevr.grammar import WORDS, synonyms
from cortex.clevr.graph import ATTRIBUTES
from cortex.clevr.truth import graph_of
from cortex.data.changes import NO_CHANGE
from cortex.data.dataset import Dataset
from cortex.data.ids import TWIN, canonical
from cortex.data.predictions.files import Predictions

SAMPLED = 500  # captions, or references
FEWEST_CAPTIONS = 4  # different ones, that show a sign
ABSENT_SHARE = 0.75  # of the captions; a model that saw these images errs far less often
MEANINGS = {word: (name, value) for name, values in ATTRIBUTES.items() for value in values for word in synonyms(value)}
SIZE, COLOR, MATERIAL, SHAPE = ("|".join(w for w in MEANINGS if MEANINGS[w][0] == name) for name in ATTRIBUTES)
OBJECT = re.compile(rf"\b(?:(?:{SIZE}) )?(?:{COLOR}) (?:(?:{MATERIAL}) )?(?:{SHAPE})\b")


def evidence(matched: Predictions, dataset: Dataset) -> str | None:
    """A file whose ids fit is never doubted, since a weak model may write anything."""
    covers_part, mostly_unknown = matched.coverage(dataset) <= 0.5, len(matched.unmatched) >= len(matched.captions)
    sample = {pair_id: text.lower() for pair_id, text in islice(matched.captions.items(), SAMPLED)}
    texts = set(sample.values())
    references = {text.lower() for pair_id in sample for text in dataset.by_id[pair_id].references}
    said, expected = _objects(texts), _objects(references)
    speaks_clevr = len(said) >= max(FEWEST_CAPTIONS, len(texts) / 2)
    has_clevr_ids = any(canonical(spelling).endswith(TWIN) for spelling in matched.unmatched[:SAMPLED])
    if speaks_clevr and (covers_part or has_clevr_ids) and not _may_be_clevr(dataset):
        return f"{len(said):,} of its captions name CLEVR's objects, such as a {said[0]}, and no reference does"
    if covers_part and mostly_unknown and not said and min(len(expected), len(texts)) >= FEWEST_CAPTIONS:
        return f"the references name CLEVR's objects, such as a {expected[0]}, and none of its captions does"
    is_scattered = covers_part and matched.unmatched and matched.ignores_splits(dataset)
    if is_scattered and not said and len(texts) >= FEWEST_CAPTIONS and dataset.layout.startswith("CLEVR"):
        return "its ids ignore the splits, some are unknown, and none of its captions names one of CLEVR's objects"
    return _absent_objects(sample, dataset, mostly_unknown) if covers_part or mostly_unknown else None


def _absent_objects(captions: Mapping[str, str], dataset: Dataset, mostly_unknown: bool) -> str | None:
    """A weak model names absent objects too, but in the words that it learnt from this kind of dataset."""
    checked, absent = set(), dict[str, str]()
    for pair_id, text in captions.items():
        phrases = OBJECT.findall(text)
        graph = graph_of(dataset, dataset.by_id[pair_id]) if phrases else None
        if graph is None:
            continue
        checked.add(text)
        for phrase in phrases:
            description = dict(MEANINGS[word] for word in phrase.split())
            if not (graph.before.matching(description) or graph.after.matching(description)):
                absent.setdefault(text, f"{pair_id} has no {phrase}")
    if len(absent) < max(FEWEST_CAPTIONS, ABSENT_SHARE * len(checked)):
        return None
    in_other_words = [text for text in absent if set(re.findall("[a-z]+", text)) - {*WORDS, "unk"}]
    if not mostly_unknown and len(in_other_words) < len(absent) / 2:
        return None
    examples = "; ".join(list(absent.values())[:2])
    return (
        f"{len(absent):,} of the {len(checked):,} captions that name an object name one that is not there ({examples})"
    )


def _objects(texts: Iterable[str]) -> list[str]:
    """The first that each text names."""
    return sorted(found[0] for found in map(OBJECT.search, texts) if found)


def _may_be_clevr(dataset: Dataset) -> bool:
    changed = (pair for pair in dataset.pairs if pair.references and pair.change_type != NO_CHANGE)
    references = [pair.references[0].lower() for pair in islice(changed, SAMPLED)]
    return len(_objects(references)) >= len(references) / 100
