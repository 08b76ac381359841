"""Vision-language models (VLMs): choosing and loading one, and one as an RTE source."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any

from cortex.data.inputs import InputImage
from cortex.encoders.devices import gpu_gigabytes, pick_device
from cortex.encoders.hub import HUB_ID, hub_errors, import_transformers, model_revision, shared_model
from cortex.errors import CortexError
from cortex.rte.asking import DETAILS, Asking, DetailLevel, Vlm, VlmAnswer
from cortex.rte.local import NATIVE_INTERNVL, PURPOSE, LocalVlm
from cortex.rte.sentences import usable_sentences
from cortex.rte.server import ServerVlm
from cortex.rte.source import PROMPTS, Description, SentenceSource
from cortex.rte.splitting import split_sentences
from cortex.storage.digests import code_digest, fingerprint
from cortex.storage.disk_cache import DiskCache

PAPER_VLM = "InternVL2-8B"
LARGE_VLM = NATIVE_INTERNVL
LARGE_VLM_GIGABYTES = 20  # 16 for its weights, and room to work
GPU_VLM = "HuggingFaceTB/SmolVLM-Instruct"
CPU_VLM = "HuggingFaceTB/SmolVLM-500M-Instruct"
SECOND_PROMPT = "Describe this image. Name each thing, and say where it is."

# Of the way that images are asked about and answers are split. A system keeps the one that it was trained with.
# Version 1 gives every image full detail in 32 bits, lets an answer repeat, and keeps its fragments.
VERSION = 2
DETAIL_OF_VERSION_1 = DetailLevel(None, 1024, 384)


def default_vlm(device: str, version: int = VERSION) -> str:
    if gpu_gigabytes(device) >= LARGE_VLM_GIGABYTES and (version > 1 or find_spec("torchvision")):
        return LARGE_VLM
    return CPU_VLM if device == "cpu" and version > 1 else GPU_VLM


def is_server(name: str) -> bool:
    return bool(re.match(r"https?://", name))


def load_vlm(name: str, device: str | None, weights: str | None = None, version: int = VERSION) -> Vlm:
    """A Hub id, a folder, "URL#MODEL", or nothing for the default. `weights` is what a system recorded of it."""
    if is_server(name):
        url, _, model = name.partition("#")
        if not model:
            raise CortexError(f"{name}: name the server's model after a #, as in http://localhost:8000/v1#MODEL.")
        return ServerVlm(url, model)
    import_transformers(PURPOSE)
    device = pick_device(device)
    name = name or default_vlm(device, version)
    if not os.path.exists(name) and not re.fullmatch(HUB_ID, name):
        raise CortexError(f"{name}: is neither a folder on this machine nor a Hub id. Name the VLM with --rte.")
    with hub_errors(name):
        present = model_revision(name, weights)
    if weights and present != weights:
        raise CortexError(f"{name}: has changed since this system was trained. To read it anyway, name it with --rte.")
    return shared_model(LocalVlm, name, device, present, version == 1)


def vlm_label(name: str) -> str:
    return name if name.split("/")[-1] == PAPER_VLM else f"{name} (a substitute for the paper's {PAPER_VLM})"


class VlmSource(SentenceSource):
    """RTE as in the paper. The cache keeps the answers as they came, under keys that are the same on any machine."""

    reads_pixels = True

    def __init__(self, vlm: Vlm, settings: Mapping[str, Any]) -> None:
        """`settings` may have any of "prompt" (a name in PROMPTS, or a text), "detail", "max_tokens" and "version"."""
        self.vlm, self.remote, self.batch = vlm, vlm.remote, vlm.batch
        self.version, self.prompt = settings.get("version", VERSION), settings.get("prompt", "compositional")
        self.detail = "full" if self.version == 1 else settings.get("detail") or _usual_detail(vlm)
        detail = DETAIL_OF_VERSION_1 if self.version == 1 else DETAILS[self.detail]
        detail = detail._replace(max_tokens=settings.get("max_tokens", detail.max_tokens))
        self.asking = Asking(PROMPTS.get(self.prompt, self.prompt), detail, stop_at_repeat=self.version > 1)
        self.id = f"vlm-{fingerprint(vlm.id, self.asking, code_digest(__name__))}"
        which_prompt = f"the {self.prompt}" if self.prompt in PROMPTS else "a custom"
        self.label = f"{vlm_label(vlm.name)}, with {which_prompt} prompt, at {self.detail} detail"

    def spec(self) -> dict[str, Any]:
        """For a system that is trained on these sentences. A server's address is not kept: the user names it again."""
        model: dict[str, Any] = {"kind": "given", "served_model": self.vlm.name}
        if isinstance(self.vlm, LocalVlm):
            name = os.path.abspath(self.vlm.name) if os.path.exists(self.vlm.name) else self.vlm.name
            model = {"kind": "vlm", "model": name, "weights": self.vlm.weights}
        limit = self.asking.detail.max_tokens
        return model | {"prompt": self.prompt, "detail": self.detail, "max_tokens": limit, "version": self.version}

    def revision(self, store: DiskCache | None) -> str:
        return self.vlm.revision(store)

    def has_answer(self, image: InputImage) -> bool:
        return _kept(image, self._key(image, self.asking)) is not None

    def describe(self, images: Sequence[InputImage]) -> list[Description]:
        descriptions = self._describe(images, self.asking)
        failed = [image for image, description in descriptions.items() if description.failure]
        descriptions |= self._describe(failed, self.asking._replace(prompt=SECOND_PROMPT))
        return [descriptions[image] for image in images]

    def _describe(self, images: Sequence[InputImage], asking: Asking) -> dict[InputImage, Description]:
        keys = {image: self._key(image, asking) for image in images}
        answers = {key: answer for image, key in keys.items() if (answer := _kept(image, key))}
        new = list({key: image for image, key in keys.items() if key not in answers}.values())
        for position, answer in self.vlm.answers([[image.image] for image in new], asking) if new else ():
            image = new[position]
            answers[keys[image]] = answer
            if image.store:
                image.store.put({keys[image]: list(answer)})
        for image, key in keys.items():
            image.results[key] = answers[key]
        return {image: self._description(answers[key], asking) for image, key in keys.items()}

    def _description(self, answer: VlmAnswer, asking: Asking) -> Description:
        sentences = usable_sentences(answer.text, asking.prompt)
        if not sentences:
            said = repr(answer.text[:60]) if answer.text else "nothing"
            return Description([], failure=answer.failure or f"Asked twice, {self.vlm.name} answered {said}.")
        return Description(split_sentences(answer.text) if self.version == 1 else sentences)

    def _key(self, image: InputImage, asking: Asking) -> str:
        question = fingerprint(asking.prompt, *asking.detail, self.version)
        return f"answer/{self.vlm.id}/{self.vlm.revision(image.store)}/{question}/{image.digest}"


def _kept(image: InputImage, key: str) -> VlmAnswer | None:
    kept = image.results.get(key) or (image.store and image.store.get(key))
    return VlmAnswer(*kept) if kept else None


def _usual_detail(vlm: Vlm) -> str:
    """The device's. A cache that comes from a GPU keeps that one's, so that a laptop finds its sentences."""
    store, key = DiskCache(), f"answer/{vlm.id}/detail"
    if vlm.usual_detail == "low":
        return store.get(key) or "low"
    store.put({key: vlm.usual_detail})
    return vlm.usual_detail
