"""Names become folder names and MLflow keys, so they are checked before any work starts."""

import re
import unicodedata

from sharedtask.base.errors import UsageError, quote


def is_name(name: object, *, spaces: bool = False) -> bool:
    pattern = r"[^\W_](?:[\w. /-]{0,78}\w)?" if spaces else r"[^\W_](?:[\w.-]{0,78}\w)?"
    return isinstance(name, str) and bool(re.fullmatch(pattern, name)) and not re.search(r"[./]{2}", name)


def is_mark(character: str) -> bool:
    return unicodedata.category(character)[0] == "M"


def check_name(kind: str, name: str, *, spaces: bool = False) -> str:
    # A system's name is no MLflow key, so it may hold the vowel signs of Hindi or Thai, which `\w` leaves out.
    plain = "".join("a" if is_mark(c) else c for c in str(name)) if kind == "system" else name
    if not is_name(plain, spaces=spaces):
        raise UsageError(
            f"{quote(str(name))} cannot name a {kind}.\n"
            "Use up to 80 letters, digits, dots, dashes and underscores, with a letter or digit at each end."
        )
    return name


def slug(text: str) -> str:
    """A piece of a folder name that recalls the text."""
    return re.sub(r"[^\w=]+", "-", text).strip("-_")[:60] or "run"
