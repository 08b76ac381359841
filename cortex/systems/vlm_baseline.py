"""The paper's Table 8 baseline: a VLM that is shown both images and asked what changed."""

from __future__ import annotations

from collections.abc import Sequence

from cortex.data.inputs import InputPair
from cortex.data.store import fingerprint
from cortex.explanation import Explanation, System, SystemInfo
from cortex.rte.splitting import split_sentences
from cortex.rte.vlm import Vlm, vlm_label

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

    def explain(self, cases: Sequence[InputPair]) -> list[Explanation]:
        answers = self.vlm.ask([[one.image for one in case.images] for case in cases], PROMPT, MAX_TOKENS)
        return [Explanation(next(iter(split_sentences(answer)), "")) for answer in answers]
