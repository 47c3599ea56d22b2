"""The exceptions that the Python API raises. Each message says where, what and what to do."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable


class SharedTaskError(Exception):
    """Something the user can put right; shown without a traceback."""


class UsageError(SharedTaskError):
    """A name, option or combination of options that cannot work."""


class InputError(SharedTaskError):
    """A file, or a system's output, that breaks the task's rules."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


def unknown(kind: str, name: str, valid: Iterable[str], hint: str = "") -> UsageError:
    names = sorted(valid)
    close = difflib.get_close_matches(name, names, n=1)
    guess = f" Did you mean {quote(close[0])}?" if close else ""
    choices = f"Choose from: {', '.join(names)}." if names else "There are none to choose from."
    return UsageError(f"unknown {kind} {quote(name)}.{guess}\n{choices} {hint}".rstrip())


def visible(text: str) -> str:
    """Spell out the characters that would hide in a terminal, or steer it."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def printable(text: str) -> str:
    """Spell out control characters alone: joiners and other invisible parts of real words stay."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]", lambda m: visible(m[0]), text)


def quote(text: str, limit: int = 60) -> str:
    """A user's text as it stands in a message."""
    return f'"{visible(text[:limit])}{"…" if len(text) > limit else ""}"'
