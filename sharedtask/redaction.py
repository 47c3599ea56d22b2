"""Keeping secrets out of everything that is stored or shown."""

import re
from collections.abc import Mapping
from typing import Any

HIDDEN = "[hidden]"
_SECRET_NAME = (
    r"(?:secret|password|passwd|passphrase|credentials?|(?:api|access|private|secret)[_-]?key"
    r"|(?<![a-z])(?:auth|authorization|key|pwd)|token)(?![a-z])"
)
_SECRET_IN_TEXT = re.compile(
    rf"((?:--[\w-]{{0,40}}?{_SECRET_NAME}\s+|{_SECRET_NAME}[\"']?(?:=|: ?))[\"']?(?:Bearer |Basic )?|Bearer )"
    r"([^\s\"'&]+)"
    r"|(://[^/\s:@]{0,200}:)([^/\s]+)(?=@)"
    r"|(://)([^/\s:@]+)(?=@)"
    r"|\b()((?:hf_|ghp_|sk-)[\w-]{16,})",
    re.IGNORECASE,
)


def is_secret(name: str, value: Any) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return isinstance(value, str) and bool(value) and bool(re.search(_SECRET_NAME, words))


def redact(text: str, params: Mapping[str, Any] | None = None) -> str:
    """Hide passwords in addresses and command lines, and the values of any secret parameters."""
    for name, value in (params or {}).items():
        if is_secret(name, value):
            text = text.replace(value, HIDDEN)
    return _SECRET_IN_TEXT.sub(lambda match: match[(match.lastindex or 2) - 1] + HIDDEN, text)


def public_params(params: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters as plain JSON values, without their secrets."""
    return {name: _public(name, value) for name, value in params.items()}


def _public(name: str, value: Any) -> Any:
    if is_secret(name, value):
        return HIDDEN
    if isinstance(value, Mapping):
        return {str(key): _public(str(key), item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_public(name, item) for item in value]
    return value if value is None or isinstance(value, bool | int | float) else redact(str(value))
