"""`system.toml`: what a team declares about its system. `submit` writes it, and so can a person."""

from __future__ import annotations

from pathlib import Path

import msgspec

from sharedtask.contract.rules import read_table
from sharedtask.data.archives import without_archive_suffix
from sharedtask.text.text_file import TextFile

DESCRIPTION = "system.toml"
DESCRIPTION_FORMAT = 1
MAX_BYTES = 2**16


class Description(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    format: int = DESCRIPTION_FORMAT
    name: str = ""
    summary: str = ""
    task: str = ""
    phase: str = ""
    track: str = ""
    resources: list[str] = []
    licence: str = ""
    source: str = ""
    primary: bool = False
    """Of the sets that a team hands in, this one is to rank."""
    params: dict[str, str] = {}


def is_description(path: Path) -> bool:
    return f".{path.name}".lower().endswith(f".{DESCRIPTION}")


def beside(submission: Path) -> Path:
    """Where an archive's description goes: outside it, since a platform may want nothing else inside."""
    return submission.parent / f"{without_archive_suffix(submission.name)}.{DESCRIPTION}"


def read_description(file: TextFile) -> Description:
    if file.path.stat().st_size > MAX_BYTES:
        raise file.error(None, "a description has at most 64 KiB.", "Shorten it.")
    table = {"licence" if key == "license" else key: value for key, value in read_table(file).items()}
    resources = table.get("resources")
    if isinstance(resources, str):
        table["resources"] = [resources] if resources.strip() else []
    version = table.get("format")
    if isinstance(version, int) and version > DESCRIPTION_FORMAT:
        raise file.error(None, "it was written by a newer sharedtask.", "Upgrade to read it.")
    try:
        return msgspec.convert(table, Description)
    except msgspec.ValidationError as error:
        keys = ", ".join(Description.__struct_fields__[1:])
        raise file.error(None, f"{str(error).replace('`$.', '`')}.", f"Its keys are: {keys}.") from None
