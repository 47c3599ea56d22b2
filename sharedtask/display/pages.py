"""Rendering the HTML templates. Every value is escaped, and a page may load nothing from outside itself."""

from __future__ import annotations

import base64
import gzip
import hashlib
import json
from functools import cache
from typing import Any

import jinja2

from sharedtask.base.errors import printable
from sharedtask.base.version import __version__
from sharedtask.display.charts import Axis, Plot
from sharedtask.display.tables import Cell, p_cell
from sharedtask.display.views import Grid


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> jinja2.Environment:
    loader = jinja2.PackageLoader("sharedtask.display")
    environment = jinja2.Environment(
        loader=loader,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_as_shown,
    )
    environment.filters |= {"figure": _figure, "packed": _packed}
    environment.filters |= {"p": lambda value: p_cell(value).text(), "digest": _script_digest}
    environment.tests["grid"] = lambda table: isinstance(table, Grid)
    environment.globals |= {"Axis": Axis, "Plot": Plot, "version": __version__}
    environment.globals["source"] = lambda name: loader.get_source(environment, name)[0]
    return environment


def _as_shown(value: Any) -> Any:
    """What a template prints of a value. Markup, which is a subclass of `str`, must stay markup."""
    if value is None:
        return ""
    return printable(value) if type(value) is str else value


def _figure(value: float, digits: int = 2) -> str:
    return Cell(value, digits=digits).text()


def _packed(value: Any) -> str:
    """Data for a page's script: JSON, compressed, in Base64, which has no character that could end an element."""
    return base64.b64encode(gzip.compress(json.dumps(value, separators=(",", ":")).encode(), 4, mtime=0)).decode()


def _script_digest(script: str) -> str:
    """What a content security policy calls a script."""
    return f"sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}"
