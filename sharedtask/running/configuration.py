"""A system that is ready to run: its parameters bound, its needs checked, and its track chosen."""

from __future__ import annotations

import importlib.util
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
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
from sharedtask.running.workers.bases import Base, Finder, check_can_save
from sharedtask.text.columns import digest_of


@dataclass(frozen=True)
class Configured:
    """A system with its parameters for each subset."""

    system: type[System]
    params: dict[str, dict[str, Any]]
    bases: list[Base] = field(default_factory=list)
    """The systems that it builds on, directly or not."""
    named: dict[str, type[System]] = field(default_factory=dict)
    """Those of them that it gives by a name."""

    @property
    def all_parts(self) -> list[Base]:
        """The system with each distinct setting of its parameters, and then those that it builds on."""
        distinct = {repr(params): params for params in self.params.values()}
        return [*(Base(self.system, params) for params in distinct.values()), *self.bases]

    @property
    def classes(self) -> list[type[System]]:
        return list(dict.fromkeys(part.system for part in self.all_parts))

    @property
    def resources(self) -> list[str]:
        declared = [system.resources_for(params) for system, params in self.all_parts]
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
        if self.bases:
            own = digest_of(own, *sorted({code_digest(base) for base in self.classes}))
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
        return sorted({path for system, params in self.all_parts for path in system.code_for(params)})

    def files(self) -> Fingerprints:
        """The files that are known to matter before it runs: its code, and those that its parameters name."""
        imported = [path for loose in map(loose_file, self.classes) if loose for path in loose.imported]
        values = [value for _, params in self.all_parts for key, value in params.items() if not is_secret(key, value)]
        named = files_named_by(list({repr(value): value for value in values}.values()))
        return fingerprints_of([*imported, *self.wrapped_code(), *named])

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
        for system in self.classes:
            if missing := [module for module in system.requires if importlib.util.find_spec(module) is None]:
                install = f'pip install ".[{system.extra}]"' if system.extra else f"pip install {missing[0]}"
                where = " in the folder of its source code" if system.extra else ""
                raise SharedTaskError(f"{system.name} needs {' and '.join(missing)}.\nRun{where}: {install}")
        with stdout_to_stderr():
            for system, params in self.all_parts:
                system.check(params)

    def check_bases_can_save(self) -> None:
        for base in self.bases:
            check_can_save(base.system)

    def with_bases(self, finder: Finder) -> Configured:
        found = [base for part in self.all_parts for base in finder.all_bases(*part)]
        distinct = {(base.system, repr(base.params)): base for base in found}
        return replace(self, bases=list(distinct.values()), named=finder.known)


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
