from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu_scorer import cook_refs, cook_test
from pycocoevalcap.cider.cider import Cider as TheirCider
from pycocoevalcap.rouge.rouge import Rouge

from cortex.evaluation.metrics import ngrams
from cortex.evaluation.metrics.cider import Cider
from cortex.evaluation.metrics.registry import rouge_l

WORDS = st.sampled_from(["a", "red", "cube", "moved", "é"])
CANDIDATES = st.lists(WORDS | st.just("unseen"), max_size=7).map(" ".join)
REFERENCES = st.lists(st.lists(WORDS, min_size=1, max_size=7).map(" ".join), min_size=1, max_size=3)


@given(st.lists(st.tuples(CANDIDATES, REFERENCES), min_size=2, max_size=5))
def test_each_pairs_counts_and_scores_equal_pycocoevalcaps_across_blocks(pairs):
    candidates, references = zip(*pairs, strict=True)
    with patch.object(ngrams, "BLOCK", 2):
        cider = Cider(candidates, references)
    theirs = TheirCider().compute_score(dict(enumerate(references)), {n: [text] for n, text in enumerate(candidates)})
    assert cider.scores() == pytest.approx(theirs[1])
    for row, (candidate, texts) in zip(ngrams.bleu_counts(cider.references, cider.candidates), pairs, strict=True):
        counts = cook_test(candidate, cook_refs(texts), "closest")
        assert row.tolist() == [*counts["correct"], *counts["guess"], counts["testlen"], counts["reflen"]]
        assert rouge_l(candidate, texts) == pytest.approx(Rouge().calc_score([candidate], texts))


def test_systems_share_the_counts_of_their_references():
    first, second = (Cider([text, text], [["a cube"], ["a ball"]]) for text in ("a", "cube"))
    assert first.references is second.references
