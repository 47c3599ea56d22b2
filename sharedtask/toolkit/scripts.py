"""The files that a command line uses, as far as its arguments and the text of its scripts tell."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

MOST_FILES = 500
_LONGEST_SCRIPT = 2**20
_SCRIPT_SUFFIXES = (".awk", ".bash", ".js", ".lua", ".pl", ".pm", ".py", ".r", ".rb", ".sed", ".sh")
_WORD = re.compile(r"[\w./~$+-]+")
_REDIRECTION = re.compile(r">>?\s*\S+")
_IMPORT = re.compile(r"\b(?:import|from|require|require_relative|use|source)\b(\s*\([^)]*|.*)|\s-m\s+(\S+)")


def files_named(arguments: Iterable[str]) -> list[Path]:
    """The files among the arguments, those that any scripts among them name or import, and so on."""
    arguments = list(arguments)
    waiting = [*map(Path, arguments), *_named_in(" ".join(arguments), Path(), ".py")]
    found: dict[Path, None] = {}
    while waiting and len(found) < MOST_FILES:
        # os.path takes any text for a path, however long or odd.
        if os.path.isfile(path := waiting.pop()) and (path := path.resolve()) not in found:  # noqa: PTH113
            found[path] = None
            if is_script(path):
                waiting += _named_in(path.read_text("utf-8", errors="replace"), path.parent, path.suffix)
    return sorted(found)


def is_script(path: Path) -> bool:
    if not os.access(path, os.R_OK) or path.stat().st_size > _LONGEST_SCRIPT:
        return False
    with path.open("rb") as stream:
        return path.suffix.lower() in _SCRIPT_SUFFIXES or stream.read(2) == b"#!"


def _named_in(text: str, folder: Path, suffix: str) -> Iterator[Path]:
    """Every path that the text may mean. A file that it only redirects output to is not among them."""
    for word in set(_WORD.findall(_REDIRECTION.sub("", text))):
        if "." in word or "/" in word:
            yield Path(os.path.expanduser(os.path.expandvars(word)))  # noqa: PTH111
            yield folder / re.sub(r"^(\$\w+)?/", "", word)  # as in "$HERE/helper.sh"
    search_path = [folder, Path(), *map(Path, filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)))]
    for match in _IMPORT.finditer(text):
        names = re.findall(r"[\w./]+", (match[1] or match[2] or "").replace("::", "."))
        for module in {*names, *(f"{names[0]}.{name}" for name in names[1:])}:
            parts = [part for part in re.split(r"[./]", module) if part]
            for root in search_path:
                for depth in range(1, len(parts) + 1):
                    stem = root.joinpath(*parts[:depth])
                    yield from (Path(f"{stem}{suffix}"), Path(f"{stem}.pm"), stem / "__init__.py", stem / "__main__.py")
