"""The same jobs on a Dask cluster. Each Dask thread drives a `LocalPool` of one; files travel inside the messages."""

from __future__ import annotations

import os
import tempfile
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import cloudpickle

from sharedtask.base.errors import SharedTaskError
from sharedtask.base.files import writing
from sharedtask.base.fingerprints import fingerprint, name_of
from sharedtask.base.redaction import redact
from sharedtask.base.version import __version__
from sharedtask.contract.system import System
from sharedtask.discovery.system_files import code_digest, loose_file
from sharedtask.running.workers.bases import BASES
from sharedtask.running.workers.job import WORK, Job, JobFailed, Report, Result, system_class
from sharedtask.running.workers.journal import JOURNAL, append
from sharedtask.running.workers.pool import LocalPool, cores
from sharedtask.text.columns import digest_of

CONNECT_SECONDS = 10
JOBS_IN_FLIGHT = 64
IDLE_SECONDS = 30
Files = dict[str, bytes]


@dataclass
class Shipment:
    """What goes to a Dask worker. The job stays pickled until the worker is known to have the right code."""

    command: str
    job: bytes
    version: str
    code_digests: dict[str, str]
    """Of the installed systems, by their names in the job; its own system's is empty."""
    sources: Files
    model: Files
    work: Files
    slots: dict[str, int]
    """The threads of each Dask worker, by its address."""
    keeps_state: bool
    journal: Files
    topic: str
    """Where yielded predictions are announced, so that they are saved even if the job never answers."""


@dataclass
class Reply:
    has_run: bool = False
    result: Result | None = None
    failure: str = ""
    failure_type: str = "Crash"
    events: list[tuple[Any, ...]] = field(default_factory=list)
    folder: Files = field(default_factory=dict)
    model: Files = field(default_factory=dict)


class ClusterPool:
    def __init__(self, address: str, system: type[System], size: int | None, *, keeps_state: bool) -> None:
        try:
            from distributed import Client
        except ImportError:
            remedy = 'Run in the folder of sharedtask\'s source code: pip install ".[dask]"'
            raise SharedTaskError(f"--cluster needs Dask.\n{remedy}") from None
        try:
            self.client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            cause = f"cannot reach a Dask scheduler at {redact(address)} ({type(error).__name__})."
            raise SharedTaskError(f"{cause}\nCheck the address, such as tcp://node:8786, and that it runs.") from None
        self.size, self.command, self.loose = size or JOBS_IN_FLIGHT, uuid.uuid4().hex, loose_file(system)
        self.keeps_state = keeps_state
        self.system = system
        self._code_digest: Callable[..., str] = cache(code_digest)
        self._sources: Callable[..., Files] = cache(_sources_of)

    def run(self, job: Job, report: Report) -> Result:
        from distributed import KilledWorker

        shipment, journal = self._shipment(job), job.folder / JOURNAL
        lock, has_ended = threading.Lock(), threading.Event()

        def hear(message: tuple[float, Any]) -> None:
            with lock:
                if has_ended.is_set():
                    return
                if message[1][0] == "saved":
                    append(journal, message[1][1])
                else:
                    report(tuple(message[1]))

        _write(job.folder, {})
        try:
            self.client.subscribe_topic(shipment.topic, hear)
            if not (slots := self.client.nthreads()):
                report(("progress", 0, None, "waiting for a Dask worker"))
            shipment.slots = slots
            reply: Reply = self.client.submit(_perform, shipment, key=f"{job.name}-{uuid.uuid4().hex}").result()
        except KilledWorker:
            raise JobFailed("several Dask workers died while they ran this job.") from None
        except CancelledError:
            raise JobFailed("the connection to the Dask scheduler was lost.") from None
        except Exception as error:
            remedy = "Install the same sharedtask and plugins on every worker."
            raise JobFailed(
                f"a Dask worker could not start the job: {type(error).__name__}: {error}\n{remedy}"
            ) from None
        finally:
            with lock:
                has_ended.set()
        if reply.has_run:
            journal.unlink(missing_ok=True)
        _write(job.folder, reply.folder)
        for event in reply.events:
            report(event)
        if reply.result is None:
            raise JobFailed(reply.failure, reply.failure_type)
        if job.save_to:
            _write(job.save_to, reply.model)
        if (footprint := reply.result.footprint) and self.loose:
            footprint.inputs = {
                name_of(self.loose.path.parent / name): value for name, value in footprint.inputs.items()
            }
        return reply.result

    def _shipment(self, job: Job) -> Shipment:
        sources: Files = {}
        digests: dict[str, str] = {}
        systems: dict[str, type[System] | str] = {}
        for name, system in ({"": self.system} | job.systems).items():
            assert not isinstance(system, str)
            systems[name] = system
            if loose := loose_file(system):
                is_beside = self.loose and loose.path.parent == self.loose.path.parent
                folder = "" if is_beside else f"{BASES}/{digest_of(bytes(loose.path.parent))[:8]}/"
                sources |= {folder + file: content for file, content in self._sources(system).items()}
                systems[name] = f"{folder}{loose.path.name}:{loose.class_name}"
            elif system.__module__ != "__main__":  # a notebook's class travels by value, and has no installed copy
                digests[name] = self._code_digest(system)
        journal = job.folder / JOURNAL
        return Shipment(
            command=self.command,
            job=cloudpickle.dumps(replace(job, system=systems.pop(""), systems=systems, search_path=[])),
            version=__version__,
            code_digests=digests,
            sources=sources,
            model=_read(job.load_from),
            work=_read(job.folder / WORK),
            slots={},
            keeps_state=self.keeps_state,
            journal={JOURNAL: journal.read_bytes()} if journal.exists() else {},
            topic=f"sharedtask-{uuid.uuid4().hex}",
        )

    def close(self) -> None:
        with suppress(Exception):  # workers that cannot be reached close their pools when they fall idle
            self.client.run(_close_pools, self.command, on_error="ignore", callback_timeout=CONNECT_SECONDS)
        self.client.close()


@dataclass
class _ThreadState:
    """What one Dask thread keeps between the jobs of a command."""

    pool: LocalPool
    scratch: tempfile.TemporaryDirectory[str]
    idle_timer: threading.Timer | None = None


_thread_states: dict[tuple[str, int], _ThreadState] = {}
_thread_states_lock = threading.RLock()


def _perform(shipment: Shipment) -> Reply:
    from distributed import get_worker

    job: Job = cloudpickle.loads(shipment.job)
    systems = {"": job.system} | job.systems
    installed = {name: code_digest(system_class(systems[name])) for name in shipment.code_digests}
    if shipment.version != __version__ or installed != shipment.code_digests:
        return Reply(failure="a Dask worker has other code installed than this machine.\nInstall the same on both.")
    key = (shipment.command, threading.get_ident())
    with _thread_states_lock:
        if key not in _thread_states:
            pool = LocalPool(1, keeps_state=shipment.keeps_state, threads=_threads(shipment.slots))
            _thread_states[key] = _ThreadState(pool, tempfile.TemporaryDirectory(prefix="sharedtask-"))
        state = _thread_states[key]
        code = Path(state.scratch.name, "code").resolve()
        _write(code, {name: content for name, content in shipment.sources.items() if not (code / name).exists()})
        if state.idle_timer:
            state.idle_timer.cancel()
            state.idle_timer = None
    reply = Reply(has_run=True)

    def announce(event: tuple[Any, ...]) -> None:
        if event[0] in ("metric", "warning"):
            reply.events.append(event)
        else:
            get_worker().log_event(shipment.topic, event)

    with tempfile.TemporaryDirectory(dir=state.scratch.name, ignore_cleanup_errors=True) as scratch:
        job.folder = Path(scratch, "job")
        job.systems = {name: f"{code}/{each}" if isinstance(each, str) else each for name, each in systems.items()}
        job.system = job.systems.pop("")
        job.load_from, job.save_to = (path and Path(scratch, "model") for path in (job.load_from, job.save_to))
        _write(Path(scratch, "model"), shipment.model)
        _write(job.folder / WORK, shipment.work)
        _write(job.folder, shipment.journal)
        try:
            reply.result = state.pool.run(job, announce)
        except JobFailed as failure:
            reply.failure, reply.failure_type = str(failure), failure.kind
        if reply.result and (footprint := reply.result.footprint):
            # Of the files on this machine, the other end can check only the modules that it sent.
            own = [name for name in shipment.sources if not name.startswith(f"{BASES}/")]
            sent = {name: footprint.inputs.get(name_of(code / name)) for name in own}
            footprint.inputs = {name: fingerprint(code / name) for name, used in sent.items() if used}
        reply.folder, reply.model = _read(job.folder), _read(job.save_to)
    state.idle_timer = threading.Timer(IDLE_SECONDS, _close_if_idle, [key])
    state.idle_timer.daemon = True
    state.idle_timer.start()
    return reply


def _threads(slots: dict[str, int]) -> int:
    """A job's share of the cores that this process may use. A batch system may have pinned it to its own."""
    from distributed import get_worker

    worker = get_worker()
    host = worker.address.rpartition(":")[0]
    on_host = sum(threads for address, threads in slots.items() if address.rpartition(":")[0] == host)
    is_pinned = cores() < (os.cpu_count() or 1)
    return max(1, cores() // max(int(worker.state.nthreads), 1 if is_pinned else on_host))


def _close_if_idle(key: tuple[str, int]) -> None:
    with _thread_states_lock:
        if key in _thread_states and _thread_states[key].idle_timer:
            _close(key)


def _close_pools(command: str) -> None:
    with _thread_states_lock:
        for key in [key for key in _thread_states if key[0] == command]:
            _close(key)


def _close(key: tuple[str, int]) -> None:
    state = _thread_states.pop(key)
    state.pool.close()
    state.scratch.cleanup()


def _sources_of(system: type[System]) -> Files:
    loose = loose_file(system)
    return {name: path.read_bytes() for name, path in loose.neighbours().items()} if loose else {}


def _read(folder: Path | None) -> Files:
    paths = folder.rglob("*") if folder else ()
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths if folder and path.is_file()}


def _write(folder: Path, files: Files) -> None:
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
