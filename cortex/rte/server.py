"""A vision-language model behind an OpenAI-compatible server. CORTEX_API_KEY, if set, is sent as the bearer token."""

from __future__ import annotations

import base64
import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from PIL import Image

from cortex.data.cleaning import clean_caption
from cortex.data.images import encode_jpeg
from cortex.errors import CortexError

THINKING_ROOM = 4096  # more tokens, for models that reason before they answer


class ServerVlm:
    remote = True

    def __init__(self, url: str, name: str, timeout: float = 120, retries: int = 2) -> None:
        import openai

        self.url, self.name, self.timeout = url.rstrip("/").removesuffix("/chat/completions"), name, timeout
        self.id = f"{self.url}#{name}"
        # The key is ours alone: one meant for OpenAI must not go to whichever server is named.
        key = os.environ.get("CORTEX_API_KEY")
        self._headers: dict[str, Any] = dict.fromkeys(("OpenAI-Organization", "OpenAI-Project"), openai.omit)
        self._headers |= {} if key else {"Authorization": openai.omit}
        self._client = openai.OpenAI(base_url=self.url, api_key=key or "none", timeout=timeout, max_retries=retries)
        self._refused: set[str] = set()  # arguments that this model has said it does not take

    def ask(self, questions: Sequence[Sequence[Image.Image]], prompt: str, max_tokens: int) -> list[str]:
        if len(questions) == 1:
            return [self._ask(questions[0], prompt, max_tokens)]
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(lambda images: self._ask(images, prompt, max_tokens), questions))

    def _ask(self, images: Sequence[Image.Image], prompt: str, max_tokens: int) -> str:
        urls = ["data:image/jpeg;base64," + base64.b64encode(encode_jpeg(image, 1024, 95)).decode() for image in images]
        content = [
            *({"type": "image_url", "image_url": {"url": url}} for url in urls),
            {"type": "text", "text": prompt},
        ]
        completion = self._complete([{"role": "user", "content": content}], max_tokens)
        try:
            choice = completion.choices[0]
            answer = str(choice.message.content or "")
        except (AttributeError, LookupError, TypeError) as error:
            raise CortexError(f"{self.url}: did not answer with a chat completion: {str(completion)[:200]}") from error
        if not clean_caption(answer, set()).strip():
            cut_off = " It spent its token limit on reasoning: choose a model that does not think, or turn that off."
            thought = choice.finish_reason == "length" or answer.strip()
            raise CortexError(f"{self.url}: {self.name} gave an empty answer.{cut_off if thought else ''}")
        return answer

    def _complete(self, messages: Any, max_tokens: int) -> Any:
        import openai

        settings: dict[str, Any] = {"max_tokens": max_tokens, "temperature": 0}
        settings = {key: value for key, value in settings.items() if key not in self._refused}
        if "max_tokens" not in settings:
            settings["max_completion_tokens"] = max_tokens + THINKING_ROOM
        try:
            create = self._client.chat.completions.create
            return create(model=self.name, messages=messages, extra_headers=self._headers, **settings)
        except openai.APITimeoutError as error:
            raise CortexError(f"{self.url}: gave no answer within {self.timeout:g} s.") from error
        except openai.APIStatusError as error:
            named = set(re.findall(r"max_tokens|temperature", error.response.text)) & settings.keys()
            if error.status_code == 400 and named:
                self._refused |= named
                return self._complete(messages, max_tokens)
            cause = f"HTTP {error.status_code}: {error.response.text[:200]}"
            raise CortexError(f"{self.url}: refused the request ({cause}).") from error
        except (openai.OpenAIError, ValueError) as error:
            raise CortexError(f"{self.url}: could not be asked ({error.__cause__ or error}).") from error
