"""A model behind an OpenAI-compatible server, such as vLLM or Ollama. CORTEX_API_KEY, if set, is the bearer token."""

from __future__ import annotations

import base64
import os
import re
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from PIL import Image

from cortex.data.images.loading import encode_jpeg
from cortex.data.predictions.cleaning import REASONING, without_reasoning
from cortex.errors import CortexError
from cortex.rte.splitting import whole_sentences
from cortex.storage.digests import code_digest, fingerprint

REQUESTS_AT_ONCE = 8
THINKING_ROOM = 4096  # more tokens, for models that reason before they answer
THINKING_PATIENCE = 5  # times the timeout, for a request with that room
IMAGE_SIDE, IMAGE_QUALITY = 1024, 95

# Ollama stops thinking for the first, and vLLM for the second. A server that knows neither is asked without them.
NO_THINKING = {"reasoning_effort": "none", "chat_template_kwargs": {"enable_thinking": False}}
OPTIONAL_SETTINGS = {**NO_THINKING, "temperature": 0}
_FULL_CONTEXT = re.compile(r"context[ _](length|window|size)|too (large|long)|maximum model length", re.IGNORECASE)
_UNSUPPORTED = re.compile(r"unsupported|not supported", re.IGNORECASE)

Messages = Sequence[dict[str, Any]]


class RequestRefusedError(CortexError):
    """The server works, and found this one request at fault (HTTP 400 or 422)."""

    def __init__(self, url: str, status: int, reason: str) -> None:
        super().__init__(f"{url}: refused the request (HTTP {status}: {reason[:300]}).")
        self.reason = reason


class Reply(NamedTuple):
    text: str  # without reasoning
    cut_off: bool
    reasoning_seen: bool  # if not, the text of a cut-off reply may itself be reasoning


class ServerVlm:
    remote = True
    batch = 4 * REQUESTS_AT_ONCE  # so that few requests wait for a batch's slowest

    def __init__(self, url: str, name: str, timeout: float = 120, retries: int = 2) -> None:
        import openai

        self.url, self.name, self.timeout = url.rstrip("/").removesuffix("/chat/completions"), name, timeout
        self.id = f"server-{fingerprint(self.url, name, code_digest(__name__))}"
        # The key is ours alone: one meant for OpenAI must not go to whichever server is named.
        key = os.environ.get("CORTEX_API_KEY")
        self._headers: dict[str, Any] = dict.fromkeys(("OpenAI-Organization", "OpenAI-Project"), openai.omit)
        if not key:
            self._headers["Authorization"] = openai.omit
        self._client = openai.OpenAI(base_url=self.url, api_key=key or "none", timeout=timeout, max_retries=retries)
        self._unsupported: frozenset[str] = frozenset()  # settings without which a refused request then worked

    def ask(self, questions: Sequence[Sequence[Image.Image]], prompt: str, max_tokens: int) -> list[str]:
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
            return list(pool.map(lambda images: self._ask(images, prompt, max_tokens), questions))

    def chat(self, messages: Messages, max_tokens: int) -> str:
        """The answer, without reasoning. It is empty if the model gave none, or did not finish it."""
        reply = self._finished_reply(messages, max_tokens)
        return "" if reply.cut_off else reply.text

    def _ask(self, images: Sequence[Image.Image], prompt: str, max_tokens: int) -> str:
        content = [*map(_image_part, images), {"type": "text", "text": prompt}]
        reply = self._finished_reply([{"role": "user", "content": content}], max_tokens)
        if not reply.cut_off and not reply.text:
            raise CortexError(f"{self.url}: {self.name} gave an empty answer.")
        if not reply.cut_off:
            return reply.text
        if reply.reasoning_seen and whole_sentences(reply.text):
            return whole_sentences(reply.text)
        raise CortexError(
            f"{self.url}: {self.name} did not finish its answer within {max_tokens + THINKING_ROOM:,} tokens or the "
            "server's context. It may have spent them on reasoning: choose a model that does not think."
        )

    def _finished_reply(self, messages: Messages, max_tokens: int) -> Reply:
        """Some models think whatever they are told, so a reply that was cut off is asked for again with more room."""
        reply = self._reply(messages, max_tokens, self.timeout)
        if not reply.cut_off:
            return reply
        patience = self.timeout * THINKING_PATIENCE
        try:
            return self._reply(messages, max_tokens + THINKING_ROOM, patience)
        except RequestRefusedError:
            return self._reply(messages, None, patience)  # the context is smaller than that, and is then the limit

    def _reply(self, messages: Messages, max_tokens: int | None, timeout: float) -> Reply:
        """Leaves out the settings that the server refuses. That is remembered only once it has helped."""
        unsupported = self._unsupported
        while True:
            try:
                completion = self._post(messages, _settings(max_tokens, unsupported), timeout)
            except RequestRefusedError as refusal:
                blamed = _settings_to_blame(refusal.reason, unsupported)
                if not blamed:
                    raise
                unsupported |= blamed
            else:
                self._unsupported |= unsupported
                return self._read(completion)

    def _post(self, messages: Messages, settings: dict[str, Any], timeout: float) -> Any:
        import openai

        try:
            return self._client.chat.completions.create(
                model=self.name, messages=messages, extra_body=settings, extra_headers=self._headers, timeout=timeout
            )
        except openai.APITimeoutError as error:
            raise CortexError(f"{self.url}: gave no answer within {timeout:g} s.") from error
        except openai.APIStatusError as error:
            status, reason = error.status_code, error.response.text
            if status in (400, 422):
                raise RequestRefusedError(self.url, status, reason) from error
            raise CortexError(f"{self.url}: refused the request (HTTP {status}: {reason[:200]}).") from error
        except (openai.OpenAIError, ValueError) as error:
            raise CortexError(f"{self.url}: could not be asked ({error.__cause__ or error}).") from error

    def _read(self, completion: Any) -> Reply:
        try:
            choice = completion.choices[0]
            content = choice.message.content or ""
            if isinstance(content, list):  # of parts, with the reasoning in a part of its own
                content = "".join(part["text"] for part in content if part["type"] == "text")
            apart = any(getattr(choice.message, name, None) for name in ("reasoning", "reasoning_content"))
            reasoning_seen = apart or bool(REASONING.search(content))
        except (AttributeError, LookupError, TypeError) as error:
            raise CortexError(f"{self.url}: did not answer with a chat completion: {str(completion)[:200]}") from error
        return Reply(without_reasoning(content), choice.finish_reason == "length", reasoning_seen)


def _settings(max_tokens: int | None, unsupported: Collection[str]) -> dict[str, Any]:
    settings: dict[str, Any] = {name: value for name, value in OPTIONAL_SETTINGS.items() if name not in unsupported}
    if max_tokens and "max_tokens" in unsupported:
        settings["max_completion_tokens"] = max_tokens + THINKING_ROOM  # OpenAI's reasoning models ask for this name
    elif max_tokens:
        settings["max_tokens"] = max_tokens
    return settings


def _settings_to_blame(reason: str, unsupported: Collection[str]) -> set[str]:
    """What to try without, after a refusal. Nothing, where the request itself is too large."""
    if _FULL_CONTEXT.search(reason):  # vLLM names max_tokens in this message too
        return set()
    sent = [name for name in OPTIONAL_SETTINGS if name not in unsupported]
    named = [name for name in sent if name in reason]
    if named:
        return {named[0]}
    if "max_tokens" not in unsupported and "max_tokens" in reason and _UNSUPPORTED.search(reason):
        return {"max_tokens"}
    return set(NO_THINKING) & set(sent)


def _image_part(image: Image.Image) -> dict[str, Any]:
    encoded = base64.b64encode(encode_jpeg(image, IMAGE_SIDE, IMAGE_QUALITY)).decode()
    return {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{encoded}"}}
