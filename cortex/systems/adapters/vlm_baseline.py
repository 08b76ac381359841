"""The paper's Table 8 baseline: a VLM that is shown both images and asked what changed."""

from __future__ import annotations

from collections.abc import Sequence

from cortex.data.inputs import InputPair
from cortex.explanation import Explanation, System, SystemInfo
from cortex.rte.local import UNFINISHED
from cortex.rte.splitting import split_sentences
from cortex.rte.vlm import Vlm, vlm_label
from cortex.storage.digests import fingerprint

# The paper does not print its prompt for this baseline; this one is ours.
PROMPT = (
    "The first image shows a scene before, and the second shows it after. In one short sentence, say what changed. "
    'Ignore changes of viewpoint and lighting. If nothing changed, say "there is no change".'
)
MAX_TOKENS = 48


class VlmBaseline(System):
    def __init__(self, vlm: Vlm) -> None:
        self.vlm, self.id = vlm, fingerprint(vlm.id, PROMPT, MAX_TOKENS)
        self.info = SystemInfo("vlm", vlm_label(vlm.name), any_scene=True, remote=vlm.remote, exclusive=not vlm.remote)

    def explain(self, pairs: Sequence[InputPair]) -> list[Explanation]:
        answers = self.vlm.ask([[pair.before.image, pair.after.image] for pair in pairs], PROMPT, MAX_TOKENS)
        return [_first_sentence(answer) for answer in answers]


def _first_sentence(answer: str) -> Explanation:
    explanation = Explanation(next(iter(split_sentences(answer)), ""))
    if explanation.caption.endswith(UNFINISHED):
        explanation.warnings.append(f"The VLM's answer was cut off after {MAX_TOKENS} tokens.")
    return explanation
