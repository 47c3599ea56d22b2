"""Secrets: which parameters are secret, and masking their values in what is stored or shown."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum
from typing import Any
from urllib.parse import quote_plus

HIDDEN = "[hidden]"
_SHORTEST_VARIABLE = 6
"""A shorter value in the environment is a setting such as `AUTH=true`, and masking it would garble the logs."""
_SECRET_WORDS = r"secret|password|passwd|passphrase|credentials?|auth|authorization|apikey|authtoken"
# A key or a token is secret alone or after one of these. `sort_key` and `pad_token` are ordinary.
_SECRET_OWNERS = (
    r"api|access|auth|secret|private|bearer|session|refresh|licen[cs]e|client|service|subscription|encryption|signing"
    r"|ssh|hf|hub|huggingface|github|gitlab|openai|anthropic|wandb|aws|azure|google|mlflow|tracking"
    r"|cohere|deepl|deepseek|gemini|groq|mistral|openrouter|together"
)
_SECRET_NAME = re.compile(rf"(^|_)({_SECRET_WORDS}|({_SECRET_OWNERS})_(key|token))s?$|^(key|token)$|_pwd$")
_GENERATED = re.compile(r"(?=.*\d)[\w:=+/.-]{16,}")
_SECRET_IN_ADDRESS = re.compile(
    r"(://[^/\s:@]{0,200}:)[^/\s]+(?=@)"
    r"|(://)[^/\s:@]+(?=@)"
    rf"|([?&][\w-]{{0,40}}?(?:{_SECRET_WORDS}|key|token|sig|signature)=)[^\s\"'&]+",
    re.IGNORECASE,
)


class Secret(str):
    """The type of a parameter whose value is never stored, shown or logged. A system uses it like any string."""

    __slots__ = ()


def is_secret(name: str, value: Any) -> bool:
    """Whether a parameter is secret: by its type, or by a name such as `api_key` or `password`."""
    if not isinstance(value, str | int) or isinstance(value, bool) or value == "":
        return False
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name.rpartition(":")[2]).lower()
    if isinstance(value, int):  # `pad_token=0` and `key=1` are no secrets
        return bool(re.search(r"(^|_)(password|passwd|pin)$", words))
    looks_generated = re.search(r"_(key|token)$", words) and _GENERATED.fullmatch(value)
    return isinstance(value, Secret) or bool(_SECRET_NAME.search(words) or looks_generated)


def secrets_of(params: Mapping[str, Any]) -> list[str]:
    """The values to mask: those of the secret parameters, and of environment variables that are named like one."""
    variables = {name: value for name, value in os.environ.items() if len(value) >= _SHORTEST_VARIABLE}
    values = {*_secret_values("", params), *_secret_values("", variables)}
    values |= {escaped for value in values for escaped in (repr(value)[1:-1], quote_plus(value, errors="replace"))}
    # Logs are masked line by line, and the longest first, since one secret can hold another.
    return sorted({line for value in values for line in value.splitlines() if line.strip()}, key=len, reverse=True)


def mask(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, HIDDEN)
    return text


def redact(text: str, params: Mapping[str, Any] | None = None) -> str:
    """The text without the secrets of these parameters or of the environment, and without passwords in addresses."""
    return _without_passwords(mask(text, secrets_of(params or {})))


def public_params(params: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters as plain JSON values, without their secrets."""
    return {name: _public(name, value) for name, value in params.items()}


def _public(name: str, value: Any) -> Any:
    if is_secret(name, value):
        return HIDDEN
    if isinstance(value, Enum):
        return _public(name, value.value)
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)  # JSON has no such number
    if isinstance(value, Mapping):
        return {str(key): _public(str(key), item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_public(name, item) for item in value]
    return value if value is None or isinstance(value, bool | int | float) else _without_passwords(str(value))


def _secret_values(name: str, value: Any) -> Iterator[str]:
    if is_secret(name, value):
        yield str(value)
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from _secret_values(str(key), item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _secret_values(name, item)


def _without_passwords(text: str) -> str:
    return _SECRET_IN_ADDRESS.sub(lambda match: match[match.lastindex or 1] + HIDDEN, text)
