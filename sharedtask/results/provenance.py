"""How a run was made, so that it can be made again."""

from __future__ import annotations

from typing import Any

import msgspec
from msgspec import Struct

from sharedtask.base.fingerprints import Fingerprints


class Code(Struct, kw_only=True):
    """Where a system's code came from."""

    system: str
    file: str | None = None
    """`file.py:Class`, for a system that is not installed."""
    package: str | None = None
    """Its name and version."""


class Git(Struct, kw_only=True):
    repository: str
    """Its folder. A remote's address can hold a password, and is never asked for."""
    commit: str
    dirty: bool
    """A tracked file had changed, or one of the system's files was not tracked."""


class Provenance(Struct, kw_only=True):
    keywords: dict[str, Any] = {}
    """Those of `run` that were not at their defaults, without their secrets."""
    folder: str = ""
    """The working folder."""
    code: list[Code] = []
    """The system's, and then that of the systems that it builds on."""
    git: Git | None = None
    """Of the repository that holds the system's code or, if none does, the working folder."""
    files: Fingerprints = {}
    """The user's files that it imported or read, with their digests."""
    platform: str = ""
    libraries: dict[str, str] = {}
    """The versions of the packages that its fits had imported."""

    def shareable(self) -> Provenance:
        """Without the parameters, which the record has in a form that may leave this machine.

        The files go too, since their names can be words of a command line.
        """
        keywords = {name: value for name, value in self.keywords.items() if name != "params"}
        return msgspec.structs.replace(self, keywords=keywords, files={})
