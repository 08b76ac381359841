"""The paper's Table 8 baseline: a VLM that is shown both images and asked what changed."""

from __future__ import annotations

from collections.abc import Sequence

from cortex.data.store import fingerprint
from cortex.data.views import Case
from cortex.explanation import Explanation, SystemInfo
from cortex.rte.splitting import split_sentences
from cortex.rte.vlm import Vlm, vlm_label

# The paper does not print its prompt for this baseline; this one is ours.
PROMPT = (
    "The first image shows a scene before, and the second shows it after. In one short sentence, say what changed. "
    'Ignore changes of viewpoint and lighting. If nothing changed, say "there is no change".'
)
MAX_TOKENS = 48


class VlmBaseline:
    def __init__(self, vlm: Vlm) -> None:
        self.vlm, self.id = vlm, fingerprint(vlm.name, PROMPT, MAX_TOKENS)
        self.info = SystemInfo("vlm", trained_on=vlm_label(vlm.name))

    def caption(self, cases: Sequence[Case]) -> list[str]:
        answers = self.vlm.ask([[view.image for view in case.views] for case in cases], PROMPT, MAX_TOKENS)
        return [next(iter(split_sentences(answer)), "") for answer in answers]

    def explain(self, cases: Sequence[Case]) -> list[Explanation]:
        return [Explanation(caption) for caption in self.caption(cases)]
