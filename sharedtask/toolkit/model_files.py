"""For a system's `save` and `load`: a versioned JSON description, and one message for any damage."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from sharedtask.base.errors import InputError


def write_description(path: Path, version: int, **description: Any) -> None:
    """Write a saved model's description as JSON, with the version of its format."""
    path.write_text(json.dumps({"format": version, **description}), encoding="utf-8")


@contextmanager
def reading_description(path: Path, version: int, *older: int) -> Iterator[dict[str, Any]]:
    """What `write_description` wrote. Read the model's other files inside the block, which reports their damage too.

    A format among the `older` ones is accepted too; the description's `format` says which it is.
    """
    try:
        description = json.loads(path.read_bytes())
        if description["format"] not in (version, *older):
            raise InputError(
                f"{path.parent}: this model was saved in format {description['format']}, and this version reads format "
                f"{version}.\nTrain it again, or use the version that saved it."
            )
        yield description
    except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile, zlib.error) as error:
        cause = f"this model is damaged or incomplete ({error})."
        raise InputError(f"{path.parent}: {cause}\nCopy or train it again.") from None
