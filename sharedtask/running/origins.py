"""Noting how a run is made: its keywords, where its code is from, and the state of the git repository."""

from __future__ import annotations

import dataclasses
import platform
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

from sharedtask.base.redaction import public_params
from sharedtask.contract.system import System
from sharedtask.discovery.registry import registry
from sharedtask.discovery.system_files import loose_file, source_files
from sharedtask.results.provenance import Code, Git, Provenance
from sharedtask.running.requests import RunRequest
from sharedtask.running.resolving import Setup
from sharedtask.running.workers.libraries import package_of

GIT_SECONDS = 10
_SAID_OTHERWISE = ("observer", "params", "resume")


def provenance_of(request: RunRequest, setup: Setup) -> Provenance:
    """All but the libraries, which the fits report."""
    files = [path for path in source_files(setup.system).values() if "-packages" not in str(path)]
    return Provenance(
        keywords=_keywords(request, setup),
        folder=str(Path.cwd()),
        code=[_code(system) for system in setup.configured.classes],
        git=(files and _git_state(files[0].parent, files)) or _git_state(Path.cwd(), ()),
        platform=f"{platform.system()} {platform.machine()}",
    )


def _keywords(request: RunRequest, setup: Setup) -> dict[str, Any]:
    given = {
        field.name: getattr(request, field.name)
        for field in dataclasses.fields(request)
        if field.name not in _SAID_OTHERWISE and getattr(request, field.name) not in (field.default, (), {})
    }
    task = setup.task
    if not isinstance(request.task, str | Path):
        given["task"] = task.name if task.offers.is_installed else task.declaration.path
        defaults = vars(type(task)(task.declaration).options)
        given["options"] = {name: value for name, value in vars(task.options).items() if value != defaults[name]}
    if isinstance(request.system, type):
        given["system"] = setup.system.name
    stored = setup.configured.storable_params()
    changed = {name: stored[name] for name in setup.info.changed_params}
    return public_params(given) | ({"params": changed} if changed else {})


def _code(system: type[System]) -> Code:
    if loose := loose_file(system):
        return Code(system=system.name, file=str(loose))
    top = system.__module__.partition(".")[0]
    file = getattr(sys.modules.get(top), "__file__", None)
    if package := _plugin_of(system) or (file and package_of(top, file)):
        return Code(system=system.name, package=" ".join(package))
    module_file = getattr(sys.modules.get(system.__module__), "__file__", None)
    return Code(system=system.name, file=module_file and f"{Path(module_file).absolute()}:{system.__name__}")


def _plugin_of(system: type[System]) -> tuple[str, str] | None:
    offering = (plugin for plugin in registry().plugins if system in plugin.offers.get("systems", ()))
    return next(((plugin.package, plugin.version) for plugin in offering if plugin.version), None)


def _git_state(folder: Path, files: Collection[Path]) -> Git | None:
    def git(*arguments: str) -> list[str]:
        command = ["git", "--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false", *arguments]
        done = subprocess.run(
            command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=GIT_SECONDS, check=True
        )
        return done.stdout.decode(errors="replace").splitlines()

    try:
        repository, commit = git("rev-parse", "--show-toplevel", "HEAD")
        changes = git("status", "--porcelain", "--untracked-files=no")
        untracked = git("ls-files", "--others", "--", *map(str, files)) if files and not changes else []
    except (OSError, ValueError, subprocess.SubprocessError):  # no git, no repository, or no commit yet
        return None
    return Git(repository=repository, commit=commit, dirty=bool(changes or untracked))
