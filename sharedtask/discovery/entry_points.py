"""The installed plugins, and the commands that they add. This is all of discovery that `--help` imports."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from importlib.abc import InspectLoader
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from typing import Any, NamedTuple

import pluggy

from sharedtask.base.errors import UsageError
from sharedtask.base.names import check_name
from sharedtask.base.streams import stdout_to_stderr
from sharedtask.contract import hooks


class Installed(NamedTuple):
    """An entry point."""

    name: str
    package: str
    version: str
    point: EntryPoint


def installed_plugins() -> list[Installed]:
    """The built-in ones first.

    Not pluggy's own loader: it stops at the first broken plugin and drops a second one of the same name.
    """
    points = [(point.dist.metadata, point) for point in entry_points(group="sharedtask") if point.dist]
    points.sort(key=lambda pair: (pair[0]["Name"] != "sharedtask", pair[1].value))
    return [Installed(point.name, package["Name"], package["Version"], point) for package, point in points]


def hooks_of(plugin: object, name: str) -> Any:
    """One plugin's hooks. With a manager each, a failure in one plugin cannot stop the call for the others."""
    manager = pluggy.PluginManager("sharedtask")
    manager.add_hookspecs(hooks)
    manager.register(plugin, name)
    manager.check_pending()
    return manager.hook


def checked_commands(offer: Any) -> hooks.Commands:
    if not isinstance(offer, hooks.Commands):
        raise UsageError(f"sharedtask_commands returned {offer!r}, and not a sharedtask.Commands.")
    check_name("command", offer.name)
    return offer


def command_groups(wanted: str = "") -> Iterator[hooks.Commands]:
    """The groups that plugins add, found without calling their other hooks.

    A plugin may import its engine at once. So one whose module does not name the hook is imported only in search of a
    `wanted` group.
    """
    for plugin in installed_plugins():
        groups = []
        # The registry names a broken plugin, in every command that uses plugins.
        with suppress(Exception, SystemExit), stdout_to_stderr():
            if wanted or _may_add_commands(plugin.point.module):
                results = hooks_of(plugin.point.load(), plugin.name).sharedtask_commands()
                groups = [checked_commands(offer) for result in results for offer in result]
        yield from groups
        if any(group.name == wanted for group in groups):
            return


def _may_add_commands(module: str) -> bool:
    spec = find_spec(module)
    source = spec.loader.get_source(module) if spec and isinstance(spec.loader, InspectLoader) else None
    return source is None or "sharedtask_commands" in source
