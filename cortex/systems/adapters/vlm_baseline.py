"""The paper's Table 8 baseline: a VLM that is shown both images and asked what changed."""

from __future__ import annotations

from collections.abc import Sequence

from cortex.data.inputs import InputPair
from cortex.errors import CortexError
from cortex.explanation import Explanation, System, SystemInfo
from cortex.rte.asking import DETAILS, UNFINISHED, Asking, Vlm, VlmAnswer
from cortex.rte.splitting import split_sentences
from cortex.rte.vlm import vlm_label
from cortex.storage.digests import fingerprint
from cortex.storage.disk_cache import DiskCache

# The paper does not print its prompt for this baseline; this one is ours.
PROMPT = (
    "The first image shows a scene before, and the second shows it after. In one short sentence, say what changed. "
    'Ignore changes of viewpoint and lighting. If nothing changed, say "there is no change".'
)
MAX_TOKENS = 48


class VlmBaseline(System):
    def __init__(self, vlm: Vlm, detail: str | None = None) -> None:
        self.asking = Asking(PROMPT, DETAILS[detail or vlm.usual_detail]._replace(max_tokens=MAX_TOKENS))
        self.vlm, self.id = vlm, fingerprint(vlm.id, self.asking)
        self.info = SystemInfo(
            vlm_label(vlm.name), has_maps=False, any_scene=True, remote=vlm.remote, exclusive=not vlm.remote
        )

    def revision(self, store: DiskCache | None) -> str:
        return self.vlm.revision(store)

    def explain(self, pairs: Sequence[InputPair]) -> list[Explanation]:
        answers = dict(self.vlm.answers([[pair.before.image, pair.after.image] for pair in pairs], self.asking))
        return [_first_sentence(answers[position]) for position in range(len(pairs))]


def _first_sentence(answer: VlmAnswer) -> Explanation:
    if answer.failure:
        raise CortexError(answer.failure)
    explanation = Explanation(next(iter(split_sentences(answer.text)), ""))
    if not explanation.caption:
        explanation.warnings.append(f"The VLM's answer has no sentence: {answer.text[:60]!r}.")
    if explanation.caption.endswith(UNFINISHED):
        explanation.warnings.append(f"The VLM's answer was cut off after {MAX_TOKENS} tokens.")
    return explanation
