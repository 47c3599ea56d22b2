"""A system that is ready to run: its parameters bound, its needs checked, and its track chosen."""

from __future__ import annotations

import importlib.util
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sharedtask.base.errors import SharedTaskError, UsageError, unknown
from sharedtask.base.fingerprints import Fingerprints, files_named_by, fingerprint, fingerprints_of
from sharedtask.base.names import check_name
from sharedtask.base.redaction import HIDDEN, is_secret, public_params, redact
from sharedtask.base.streams import stdout_to_stderr
from sharedtask.contract.parameters import bind, parameters
from sharedtask.contract.system import System
from sharedtask.discovery.system_files import code_digest, loose_file
from sharedtask.results.record import SystemInfo
from sharedtask.text.columns import digest_of


@dataclass(frozen=True)
class Configured:
    """A system with its parameters for each subset."""

    system: type[System]
    params: dict[str, dict[str, Any]]

    @property
    def resources(self) -> list[str]:
        declared = [self.system.resources_for(params) for params in self.params.values()]
        return list(
            dict.fromkeys(name for names in declared for name in ([names] if isinstance(names, str) else names))
        )

    def summary(self) -> dict[str, Any]:
        """The parameters as `--param` gives them: `name` where all subsets agree, otherwise `subset:name`."""
        summary = {}
        for name, value in next(iter(self.params.values())).items():
            if all(params[name] is value or params[name] == value for params in self.params.values()):
                summary[name] = value
            else:
                summary |= {f"{subset}:{name}": params[name] for subset, params in self.params.items()}
        return summary

    def info(self) -> SystemInfo:
        name, licence, source = self.system.identity_for(next(iter(self.params.values())))
        own, wrapped = code_digest(self.system), self.wrapped_code()
        params = public_params(self.summary())
        return SystemInfo(
            name=check_name("system", name),
            params=params,
            changed_params=[key for key, value in self.summary().items() if not self._is_default(key, value)],
            resources=[redact(resource, self.summary()) for resource in self.resources],
            licence=licence,
            source=redact(source),
            code_digest=digest_of(own, *map(fingerprint, wrapped)) if wrapped else own,
        )

    def wrapped_code(self) -> list[Path]:
        return sorted({path for params in self.params.values() for path in self.system.code_for(params)})

    def files(self) -> Fingerprints:
        """The files that are known to matter before it runs: its code, and those that its parameters name."""
        loose = loose_file(self.system)
        named = files_named_by([value for key, value in self.summary().items() if not is_secret(key, value)])
        return fingerprints_of([*(loose.imported if loose else ()), *self.wrapped_code(), *named])

    def storable_params(self) -> dict[str, Any]:
        """For a saved model. A secret, or a value that would not read back the same, is hidden and asked for again."""
        stored, declared = {}, parameters(self.system)
        for key, value in self.summary().items():
            public = public_params({key: value})[key]
            if declared[key.rpartition(":")[2]].reads_back(public, value):
                stored[key] = public
            elif not self._is_default(key, value):
                stored[key] = HIDDEN
        return stored

    def _is_default(self, key: str, value: Any) -> bool:
        default = parameters(self.system)[key.rpartition(":")[2]].default
        return value is default or repr(value) == repr(default) or (isinstance(value, int | float) and value == default)

    def check(self) -> None:
        """Raise if the system cannot work here. This may load a model, so cheaper checks go first."""
        if missing := [module for module in self.system.requires if importlib.util.find_spec(module) is None]:
            install = f'pip install ".[{self.system.extra}]"' if self.system.extra else f"pip install {missing[0]}"
            where = " in the folder of its source code" if self.system.extra else ""
            raise SharedTaskError(f"{self.system.name} needs {' and '.join(missing)}.\nRun{where}: {install}")
        with stdout_to_stderr():
            for params in {repr(params): params for params in self.params.values()}.values():
                self.system.check(params)


def configure(
    system: type[System], given: Mapping[str, Any], subsets: Sequence[str], known: Sequence[str] = ()
) -> Configured:
    """Bind parameters given as `name` or `subset:name`, where the subset is one of `subsets` or `known`."""
    scoped: dict[str, dict[str, Any]] = {}
    for key, value in given.items():
        subset, _, name = key.rpartition(":")
        if subset and subset not in (*subsets, *known):
            raise unknown("subset", subset, {*subsets, *known}, f"It is named in --param {key}.")
        if subset and system.joint:
            raise UsageError(f"{system.name} is fitted once on all subsets, so {key} cannot apply to one of them.")
        scoped.setdefault(subset, {})[name] = value
    bound = {s: bind(system, scoped.get("", {}) | scoped.get(s, {}), "parameter") for s in {*subsets, *scoped} - {""}}
    return Configured(system, {subset: bound[subset] for subset in subsets})
