"""A model behind an OpenAI-compatible server, such as vLLM or Ollama. CORTEX_API_KEY, if set, is the bearer token."""

from __future__ import annotations

import base64
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from PIL import Image

from cortex.data.images.loading import encode_jpeg
from cortex.data.predictions.cleaning import REASONING, without_reasoning
from cortex.errors import CortexError
from cortex.rte.asking import THINKING_ROOM, UNFINISHED, Asking, Questions, VlmAnswer, spent_on_reasoning
from cortex.rte.splitting import repeats, whole_sentences
from cortex.storage.digests import fingerprint
from cortex.storage.disk_cache import DiskCache

REQUESTS_AT_ONCE = 8
THINKING_PATIENCE = 5  # times the timeout, for a request with THINKING_ROOM
IMAGE_QUALITY = 95

# A server's weights cannot be seen. So its model is known by how it begins its answer to this open question.
TEST_QUESTION = "Invent one sentence about a lighthouse keeper."
TEST_TOKENS, TEST_CHARACTERS = 48, 80
TEST_TRIES = 3  # so many equal new answers mean a new model
TEST_SECONDS = 60  # for which the result holds

# Ollama stops thinking for the first, and vLLM for the second. A server that knows neither is asked without them.
NO_THINKING = {"reasoning_effort": "none", "chat_template_kwargs": {"enable_thinking": False}}
OPTIONAL_SETTINGS = {**NO_THINKING, "temperature": 0}
_FULL_CONTEXT = re.compile(r"context[ _](length|window|size)|too (large|long)|maximum model length", re.IGNORECASE)
_UNSUPPORTED = re.compile(r"unsupported|not supported", re.IGNORECASE)

Messages = Sequence[dict[str, Any]]
Item = TypeVar("Item")
Result = TypeVar("Result")


class ServerBusyError(CortexError):
    """HTTP 429 or 503: it may take fewer requests at once."""


class RequestRefusedError(CortexError):
    """The server works, and found this one request at fault (HTTP 400 or 422)."""

    def __init__(self, url: str, status: int, reason: str) -> None:
        super().__init__(f"{url}: refused the request (HTTP {status}: {reason[:300]}).")
        self.reason = reason


class ServerReply(NamedTuple):
    text: str  # without reasoning
    cut_off: bool
    reasoning_seen: bool  # if not, the text of a cut-off reply may itself be reasoning


class ServerVlm:
    remote = True
    batch = 4 * REQUESTS_AT_ONCE  # so that few requests wait for a batch's slowest
    usual_detail = "medium"

    def __init__(self, url: str, name: str, timeout: float = 120, retries: int = 2) -> None:
        """`timeout` is for one answer. The wait behind our other requests comes on top."""
        import openai

        self.url, self.name, self.timeout = url.rstrip("/").removesuffix("/chat/completions"), name, timeout
        self.id = f"server-{fingerprint(name)}"  # without the address, which differs between machines
        # The key is ours alone: one meant for OpenAI must not go to whichever server is named.
        key = os.environ.get("CORTEX_API_KEY")
        self._headers: dict[str, Any] = dict.fromkeys(("OpenAI-Organization", "OpenAI-Project"), openai.omit)
        if not key:
            self._headers["Authorization"] = openai.omit
        self._client = openai.OpenAI(base_url=self.url, api_key=key or "none", timeout=timeout, max_retries=retries)
        self._unsupported: frozenset[str] = frozenset()  # settings without which a refused request then worked
        self._thinks: bool | None = None  # until a reply has shown it
        self._at_once = REQUESTS_AT_ONCE
        self._groups: list[int] = []  # how many requests each running `each` keeps open
        self._revisions: WeakKeyDictionary[DiskCache, tuple[float, str]] = WeakKeyDictionary()
        self._testing = threading.Lock()

    def load(self) -> None:
        """The server has done that."""

    def revision(self, store: DiskCache | None) -> str:
        if store is None:  # nothing is kept, so nothing can be stale
            return ""
        with self._testing:
            if store not in self._revisions or time.monotonic() > self._revisions[store][0]:
                found = self._tested_revision(store)
                self._revisions[store] = time.monotonic() + TEST_SECONDS, found
            return self._revisions[store][1]

    def answers(self, questions: Questions, asking: Asking) -> Iterator[tuple[int, VlmAnswer]]:
        return self.each(lambda images: self._answer(images, asking), questions)

    def chat(self, messages: Messages, max_tokens: int, **settings: Any) -> str:
        """The answer, without reasoning. It is empty if the model gave none, or did not finish it.

        `settings` are left out if the server refuses them.
        """
        reply = self._finished_reply(messages, max_tokens, settings)
        return "" if reply.cut_off else reply.text

    def each(self, ask: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[tuple[int, Result]]:
        """Several at once, each with its position as it comes. The answers under way still come before an error."""
        waiting = dict(enumerate(items))
        while waiting:
            at_once = min(self._at_once, len(waiting))
            try:
                for position, result in self._in_parallel(ask, dict(waiting), at_once):
                    del waiting[position]
                    yield position, result
            except ServerBusyError:
                if at_once == 1:
                    raise
                self._at_once = at_once // 2

    def _in_parallel(
        self, ask: Callable[[Item], Result], items: dict[int, Item], at_once: int
    ) -> Iterator[tuple[int, Result]]:
        pool, errors = ThreadPoolExecutor(at_once), []
        self._groups.append(at_once)
        try:
            positions = {pool.submit(ask, item): position for position, item in items.items()}
            for done in as_completed(positions):
                if done.cancelled():
                    continue
                if error := done.exception():
                    errors.append(error)
                    for other in positions:
                        other.cancel()
                else:
                    yield positions[done], done.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            self._groups.remove(at_once)
        if errors:
            raise errors[0]

    def _tested_revision(self, store: DiskCache) -> str:
        """The last known one, unless the server keeps giving one other answer."""
        key = f"{self.id}/revision"
        known = DiskCache(store.folder.parent).get(key)  # also under --no-cache, whose results later runs must find
        try:
            found = [self._test_answer()]
            while known and known not in found and len(found) < TEST_TRIES:
                found.append(self._test_answer())
        except CortexError:  # the cache serves without the server, and a question that it lacks will name the fault
            return str(known or "")
        if known in found:
            return str(known)
        if len(set(found)) > 1:
            if store not in self._revisions:
                print(f"Note: {self.name} answers at random. If you have replaced it, use --no-cache.", file=sys.stderr)
            return str(known)
        store.put({key: found[0]})
        return found[0]

    def _test_answer(self) -> str:
        reply = self._finished_reply([{"role": "user", "content": TEST_QUESTION}], TEST_TOKENS, {})
        return fingerprint(reply.text[:TEST_CHARACTERS])

    def _answer(self, images: Sequence[Image.Image], asking: Asking) -> VlmAnswer:
        content = [
            *(_image_part(image, asking.detail.side) for image in images),
            {"type": "text", "text": asking.prompt},
        ]
        reply = self._finished_reply([{"role": "user", "content": content}], asking.detail.max_tokens, {})
        if not reply.cut_off:
            return VlmAnswer(reply.text)
        whole = whole_sentences(reply.text)
        if reply.reasoning_seen and whole:
            return VlmAnswer(whole)
        if reply.text and self._thinks is False:
            return VlmAnswer(whole or reply.text + UNFINISHED)
        return spent_on_reasoning(self.name, asking.detail.max_tokens + THINKING_ROOM)

    def _finished_reply(self, messages: Messages, max_tokens: int, extra: dict[str, Any]) -> ServerReply:
        """A cut-off reply may be reasoning without a tag, so it gets more room, unless it only repeats itself."""
        reply = self._reply(messages, max_tokens, self.timeout, extra)
        may_be_reasoning = self._thinks is not False and not repeats(reply.text)
        if reply.cut_off and (reply.reasoning_seen or may_be_reasoning):
            patience = self.timeout * THINKING_PATIENCE
            try:
                reply = self._reply(messages, max_tokens + THINKING_ROOM, patience, extra)
            except RequestRefusedError:  # the context is smaller than that, and is then the limit
                reply = self._reply(messages, None, patience, extra)
        if reply.reasoning_seen:
            self._thinks = True
        elif self._thinks is None and (not reply.cut_off or repeats(reply.text)):
            self._thinks = False
        return reply

    def _reply(self, messages: Messages, max_tokens: int | None, timeout: float, extra: dict[str, Any]) -> ServerReply:
        """Leaves out the settings that the server refuses. That is remembered only once it has helped."""
        unsupported, optional = self._unsupported, OPTIONAL_SETTINGS | extra
        timeout *= max(1, sum(self._groups))  # a server may answer one request at a time, as Ollama does
        while True:
            sent = {name: value for name, value in optional.items() if name not in unsupported}
            try:
                completion = self._post(messages, sent | _limit(max_tokens, unsupported), timeout)
            except RequestRefusedError as refusal:
                blamed = _settings_to_blame(refusal.reason, sent, unsupported)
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
            kind = ServerBusyError if status in (429, 503) else CortexError
            raise kind(f"{self.url}: refused the request (HTTP {status}: {reason[:200]}).") from error
        except (openai.OpenAIError, ValueError) as error:
            raise CortexError(f"{self.url}: could not be asked ({error.__cause__ or error}).") from error

    def _read(self, completion: Any) -> ServerReply:
        try:
            choice = completion.choices[0]
            content = choice.message.content or ""
            if isinstance(content, list):  # of parts, with the reasoning in a part of its own
                content = "".join(part["text"] for part in content if part["type"] == "text")
            apart = any(getattr(choice.message, name, None) for name in ("reasoning", "reasoning_content"))
            reasoning_seen = apart or bool(REASONING.search(content))
        except (AttributeError, LookupError, TypeError) as error:
            raise CortexError(f"{self.url}: did not answer with a chat completion: {str(completion)[:200]}") from error
        return ServerReply(without_reasoning(content), choice.finish_reason == "length", reasoning_seen)


def _limit(max_tokens: int | None, unsupported: Collection[str]) -> dict[str, int]:
    if max_tokens and "max_tokens" in unsupported:
        return {"max_completion_tokens": max_tokens + THINKING_ROOM}  # OpenAI's reasoning models ask for this name
    return {"max_tokens": max_tokens} if max_tokens else {}


def _settings_to_blame(reason: str, sent: Collection[str], unsupported: Collection[str]) -> set[str]:
    """What to try without, after a refusal. Nothing, where the request itself is too large."""
    if _FULL_CONTEXT.search(reason):  # vLLM names max_tokens in this message too
        return set()
    named = [name for name in sent if name in reason]
    if named:
        return {named[0]}
    if "max_tokens" not in unsupported and "max_tokens" in reason and _UNSUPPORTED.search(reason):
        return {"max_tokens"}
    return set(NO_THINKING) & set(sent) or set(sent) - set(OPTIONAL_SETTINGS)


def _image_part(image: Image.Image, side: int) -> dict[str, Any]:
    encoded = base64.b64encode(encode_jpeg(image, side, IMAGE_QUALITY)).decode()
    return {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{encoded}"}}
