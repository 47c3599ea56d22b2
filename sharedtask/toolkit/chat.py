"""A server that speaks OpenAI's chat completions, behind a cache on disk. The client is optional, so it loads late."""

from __future__ import annotations

import hashlib
import ipaddress
import json
import os
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

import msgspec

from sharedtask.base.errors import SharedTaskError, UsageError, quote
from sharedtask.base.files import write_json
from sharedtask.base.redaction import redact

KEY_VARIABLE = "OPENAI_API_KEY"
CACHE_FORMAT = 1
Messages = list[dict[str, str]]


class Reply(msgspec.Struct):
    """What a model answered. The tokens are 0 where the server does not report them."""

    text: str
    is_cut_short: bool = False
    input_tokens: int = 0
    output_tokens: int = 0
    is_cached: bool = False


class NotACompletion(SharedTaskError):
    """The server answered, but not in the protocol."""


class RequestRefused(SharedTaskError):
    """The server may take other requests, but not this one: it is too long, say, or a content filter stopped it."""


class _Message(msgspec.Struct):
    content: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(msgspec.Struct):
    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]
    usage: _Usage | None = None


def check_server(base_url: str) -> None:
    """Refuse an address or a key that no request could be made with."""
    try:
        parts = urlsplit(base_url)
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_address = False
    if not is_address or not base_url.isprintable() or " " in base_url:
        raise UsageError(
            f"base_url is {quote(redact(base_url))}, which is not an address.\n"
            "Give the server's, as in --param base_url=http://localhost:8000/v1."
        )
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise UsageError(f"base_url holds a user, a password or a query.\nLeave it out; a key goes in {KEY_VARIABLE}.")
    if not (_key().isascii() and _key().isprintable()):
        raise UsageError(f"{KEY_VARIABLE} holds a line break or a character that no key has.\nCopy the key again.")


class Chat:
    """One model on one server. `ask` can be called from several threads."""

    def __init__(
        self, base_url: str, settings: Mapping[str, Any], *, cache: Path | None, timeout: float, retries: int
    ) -> None:
        """`settings` are the request's fields other than its messages. One that is `None` is not sent."""
        check_server(base_url)
        self.base_url, self.settings = base_url.rstrip("/").removesuffix("/chat/completions"), dict(settings)
        self.cache, self.timeout, self.retries = cache, timeout, retries
        self._connecting = threading.Lock()
        self._in_flight: dict[str, threading.Lock] = {}

    def ask(self, messages: Messages, *, sample: int = 0) -> Reply:
        """The model's next message. Calls that differ in `sample` do not share a cached reply."""
        body = {name: value for name, value in self.settings.items() if value is not None} | {"messages": messages}
        if self.cache is None:
            return self._send(body)
        digest = hashlib.sha256(json.dumps([self.base_url, body, sample], sort_keys=True).encode()).hexdigest()
        path = self.cache / f"v{CACHE_FORMAT}" / digest[:2] / f"{digest}.json"
        # Equal requests wait for the first, so that they get the same reply now as in a repeated run.
        with self._in_flight.setdefault(digest, threading.Lock()):
            with suppress(OSError, msgspec.DecodeError, UnicodeError):  # absent or damaged
                return msgspec.structs.replace(msgspec.json.decode(path.read_bytes(), type=Reply), is_cached=True)
            reply = self._send(body)
            write_json(path, reply)
            return reply

    def close(self) -> None:
        if client := vars(self).pop("_client", None):
            client.close()

    @cached_property
    def _client(self) -> Any:
        import openai

        # The text goes to this address alone: not where a redirect points, nor from this machine by way of a proxy.
        http = openai.DefaultHttpxClient(follow_redirects=False, trust_env=not _is_local(self.base_url))
        return openai.OpenAI(
            base_url=self.base_url,
            api_key=_key() or "none",  # the client insists on one, and a local server ignores it
            timeout=self.timeout,
            max_retries=self.retries,
            http_client=http,
        )

    def _send(self, body: dict[str, Any]) -> Reply:
        import openai

        with self._connecting:
            client = self._client
        try:
            content = client.post("/chat/completions", body=body, cast_to=bytes)
        except openai.APIError as error:
            is_refusal = isinstance(error, openai.APIStatusError) and error.status_code in (400, 413, 422)
            kind = RequestRefused if is_refusal else SharedTaskError
            raise kind(redact(self._explain(error))) from None
        try:
            completion = msgspec.json.decode(content, type=_Completion)
        except (msgspec.DecodeError, UnicodeError):
            start = quote(redact(content[:10_000].decode(errors="replace")), limit=200)
            raise NotACompletion(
                f"{self.base_url} answered {start}, which is not a chat completion.\n"
                "Check base_url, which usually ends in /v1."
            ) from None
        choice, usage = completion.choices[0], completion.usage or _Usage()
        return Reply(
            text=choice.message.content or "",
            is_cut_short=choice.finish_reason == "length",
            input_tokens=usage.prompt_tokens or 0,
            output_tokens=usage.completion_tokens or 0,
        )

    def _explain(self, error: Exception) -> str:
        import openai

        if isinstance(error, openai.APITimeoutError):
            return (
                f"{self.base_url} did not answer within {self.timeout:g} s, with retries={self.retries}.\n"
                "Raise the parameter timeout, or lower concurrency."
            )
        if not isinstance(error, openai.APIStatusError):
            return f"cannot reach {self.base_url}: {error.__cause__ or error}.\nStart the server, or check base_url."
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        # Masked before it is shortened, which could leave the start of a key.
        detail = f": {quote(redact(str(said)), limit=300)}" if said else ""
        return f"{self.base_url} answered with status {error.status_code}{detail}.\n{self._remedy(error.status_code)}"

    def _remedy(self, status: int) -> str:
        if status in (401, 403):
            return f"Check the key in {KEY_VARIABLE}." if _key() else f"Put the server's key in {KEY_VARIABLE}."
        if status in (404, 405):
            return "Check the parameters model and base_url, which usually ends in /v1."
        if status == 429:
            return "Lower the parameter concurrency or raise retries, or check your quota."
        if status >= 500:
            return "Try again when the server is well, or raise the parameter retries."
        if status < 400:
            return "Redirects are not followed. Give the final address as base_url."
        return "Check the parameter model. Lower shots for a prompt that is too long; drop a field with request."


def _key() -> str:
    return os.environ.get(KEY_VARIABLE, "").strip()


def _is_local(base_url: str) -> bool:
    host = urlsplit(base_url).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified
