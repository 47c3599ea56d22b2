"""Whether a licence is open, decided by its SPDX identifier (https://spdx.org/licenses)."""

from __future__ import annotations

import re
from functools import cache

from sharedtask.base.errors import quote

# The licences in common use that the Open Source Initiative has approved, and the public-domain dedication CC0.
_OPEN = re.compile(
    r"(0BSD|AFL-3\.0|Apache-(1\.1|2\.0)|Artistic-2\.0|BlueOak-1\.0\.0|BSD-[123]-Clause|BSD-2-Clause-Patent|BSL-1\.0"
    r"|CC0-1\.0|CDDL-1\.0|CECILL-(2\.1|B|C)|ECL-2\.0|EPL-[12]\.0|EUPL-1\.[12]|[AL]?GPL-[23]\.[01](-only|-or-later)?"
    r"|ISC|LPPL-1\.3c|MIT|MIT-0|MPL-(1\.1|2\.0)|MS-PL|MulanPSL-2\.0|NCSA|OSL-3\.0|PostgreSQL|PSF-2\.0|Python-2\.0"
    r"|Unlicense|UPL-1\.0|Zlib)\+?"
)


@cache
def is_open(licence: str) -> bool:
    """`A OR B` is open if either is, and `A AND B` if both are. `WITH` only adds a permission."""
    if (expression := _canonical(licence)) is None:
        return False

    def verdict(text: str) -> bool:
        choices = [choice.split(" AND ") for choice in text.split(" OR ")]
        return any(all(_OPEN.fullmatch(part.partition(" WITH ")[0]) for part in choice) for choice in choices)

    while "(" in expression:  # the innermost brackets first, each replaced by a licence with the same verdict
        expression = re.sub(r"\(([^()]*)\)", lambda match: "MIT" if verdict(match[1]) else "closed", expression)
    return verdict(expression)


def remarks_on(licence: str) -> list[str]:
    """What a user must hear of a licence that was declared and does not count as open."""
    if not licence.strip() or is_open(licence):
        return []
    if _canonical(licence):
        return [f"The licence {quote(licence)} is not on the list of open-source licences."]
    return [
        f"The licence {quote(licence)} is not an SPDX identifier, so it does not count as open source. "
        "Declare one, such as MIT, Apache-2.0 or GPL-3.0-or-later."
    ]


def _canonical(licence: str) -> str | None:
    if not 0 < len(licence) <= 200:
        return None
    from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

    try:
        return canonicalize_license_expression(licence)
    except InvalidLicenseExpression:
        return None
