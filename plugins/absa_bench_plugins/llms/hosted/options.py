import os
import re
from collections.abc import Callable
from typing import Any, ClassVar, Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from absa_bench import LLM, Details, Engine, Picture, Prices, Request, Tariff, Task, UsageError

OPENAI_URL = "https://api.openai.com/v1"


class HostedLLM(LLM):
    """A model at OpenAI, or at any server with its API, through the official client."""

    harmless: ClassVar = frozenset(
        {"api_key_env", "concurrency", "max_retries", "timeout", "prices", "picture_tokens"}
    )

    model: str = Field(min_length=1)
    """The name that the server knows the model by."""
    base_url: str | None = None
    """The server, such as http://127.0.0.1:8000/v1. By default OPENAI_BASE_URL, or else OpenAI."""
    api_key_env: str | None = None
    """The variable that holds the key. By default OPENAI_API_KEY for OpenAI, and no key for other servers."""
    chat: bool = True
    """Chat completions, with the prompt as one user message; if false, plain completions."""
    max_tokens: int = Field(80, ge=1)
    """The most tokens in a reply. Hidden reasoning counts, so give such a model 1024 or more."""
    max_tokens_parameter: Literal["max_tokens", "max_completion_tokens"] | None = None
    """The limit's name in requests. By default the second for chat at OpenAI, and the first elsewhere."""
    temperature: float | None = Field(0.0, ge=0)
    """0 is greedy. null leaves it out, for models that reject it."""
    seed: int | None = None
    """If set, it is added to the cell's seed and sent. Some servers reject it."""
    stop: list[str] | None = None
    """Stop strings for the server, if any."""
    reasoning_effort: str | None = None
    """Sent if set."""
    concurrency: int = Field(8, ge=1, le=1000)
    """Requests in flight at once."""
    max_retries: int = Field(5, ge=0, le=100)
    """Further tries after a rate limit, a server error or a lost connection."""
    timeout: float = Field(120.0, gt=0, le=2e9)
    """Seconds to wait for one reply."""
    prices: Prices | None = None
    """What a million `prompt` and `completion` tokens cost, for a dry run's estimate and for `max_cost`."""
    picture_tokens: int = Field(3000, ge=0)
    """The most prompt tokens that an image is taken to cost. Images are sent at up to 1,024 pixels a side."""

    @field_validator("base_url")
    @classmethod
    def _plain_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("an address starts with http:// or https://")
        if "@" in parts.netloc or parts.query:
            raise ValueError("an address is saved with the results, so it may hold no key; use api_key_env")
        return url.rstrip("/")

    @field_validator("api_key_env")
    @classmethod
    def _variable_name(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise ValueError("give the upper-case name of an environment variable, not the key itself")
        return name

    @property
    def title(self) -> str:
        return self.model

    @property
    def samples(self) -> bool:
        return self.temperature != 0

    @property
    def takes_pictures(self) -> bool:
        return self.chat

    @property
    def tariff(self) -> Tariff:
        return Tariff(self.prices, self.max_tokens, 1 + self.max_retries, self.picture_tokens)

    @property
    def url(self) -> str:
        try:
            return self.base_url or self._plain_url(os.environ.get("OPENAI_BASE_URL") or None) or OPENAI_URL
        except ValueError as error:
            raise UsageError(f"OPENAI_BASE_URL: {error}") from None

    @property
    def key_variable(self) -> str | None:
        return self.api_key_env or ("OPENAI_API_KEY" if self.url == OPENAI_URL else None)

    def api_key(self) -> str | None:
        if self.key_variable is None:
            return None
        key = os.environ.get(self.key_variable, "").strip()
        if not key:
            raise UsageError(f"{self.label} needs a key: set the environment variable {self.key_variable}")
        if not re.fullmatch(r"[!-~]+", key):
            raise UsageError(f"{self.key_variable} holds spaces or characters that no key has")
        return key

    def facts(self) -> Details:
        return {"base_url": self.url}

    def check(self, task: Task) -> None:
        self.api_key()

    def body(self, request: Request, url_of: Callable[[Picture], str]) -> dict[str, Any]:
        content: Any = request.prompt
        if request.picture:
            image = {"type": "image_url", "image_url": {"url": url_of(request.picture)}}
            content = [image, {"type": "text", "text": request.prompt}]
        limit = "max_completion_tokens" if self.chat and self.url == OPENAI_URL else "max_tokens"
        body = {
            "model": self.model,
            "messages": [{"role": "user", "content": content}] if self.chat else None,
            "prompt": None if self.chat else request.prompt,
            self.max_tokens_parameter or limit: self.max_tokens,
            "temperature": self.temperature,
            "seed": None if self.seed is None else self.seed + request.seed,
            "stop": self.stop,
            "reasoning_effort": self.reasoning_effort,
        }
        return {name: value for name, value in body.items() if value is not None}

    def wire_request(self, request: Request) -> Details:
        return {"url": self.url, "body": self.body(request, lambda picture: f"sha256:{picture.sha256}")}

    def load(self) -> Engine:
        from absa_bench_plugins.llms.hosted.engine import HostedEngine

        return HostedEngine(self)
