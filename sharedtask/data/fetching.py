"""`data fetch`: download, verify, import."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

from sharedtask.base.errors import InputError, SharedTaskError, UsageError, unknown
from sharedtask.base.keywords import Keyword, command
from sharedtask.base.progress import Progress
from sharedtask.base.redaction import redact
from sharedtask.contract.parts import Found
from sharedtask.contract.rules import Download
from sharedtask.data import keywords as k
from sharedtask.data.downloading import retrieve
from sharedtask.data.placing import Place, find_places, one_version
from sharedtask.data.staging import Imported, Stage, destination, staging, unofficial
from sharedtask.data.store import Data, split_names
from sharedtask.discovery.registry import get_task
from sharedtask.text.text_file import TextFile


@command
def fetch_data(
    task: k.Task,
    *,
    dataset: k.Dataset = None,
    subsets: k.Subsets = None,
    mirror: Annotated[
        str | None, Keyword("A server with each file at URL/HOST/PATH; by default $SHAREDTASK_MIRROR.", "URL")
    ] = None,
    replace: k.Replace = False,
    observer: Progress | None = None,
) -> Imported:
    """Download a dataset and import it. What arrives is installed, and what does not is listed in `failures`.

    Installed text or gold that a download differs from is kept, unless `replace` is set.
    A `mirror` serves each file at `<mirror>/<host>/<path>`, as `wget --force-directories` lays them out.
    """
    chosen = get_task(task)
    observer = observer or Progress()
    mirror = mirror or os.environ.get("SHAREDTASK_MIRROR")
    if dataset and dataset not in chosen.offers.datasets:
        raise unknown("dataset", dataset, chosen.offers.datasets)
    data = destination(chosen, dataset)
    downloads = _downloads(data, subsets)
    cache = data.folder.with_name(f".downloads-{data.name}")
    failures: list[str] = []
    arrived: list[Download] = []
    observer.started(f"Fetching {data.name}", len(downloads))
    for download in downloads:
        url = f"{mirror.rstrip('/')}/{download.url.partition('://')[2]}" if mirror else download.url
        if failure := retrieve(url, download, cache, observer):
            failures.append(redact(f"{url}: {failure}"))
        else:
            arrived.append(download)
        observer.finished(download.path)
    if not arrived:
        remedy = "Try again, use --mirror, or get the files by hand and use `data import`."
        raise SharedTaskError(f"every download failed, the first being {failures[0]}\n{remedy}")
    try:
        with staging(chosen, data) as stage:
            places = _places(stage, arrived, cache)
            if not (places or failures or stage.result.failures):
                raise InputError(f"found no data for {data.name} in its downloads.\nCheck their paths in task.toml.")
            for place, candidates in sorted(places.items()):
                with _noting_failure(stage):
                    _add(stage, place, candidates, replace)
    except SharedTaskError:
        shutil.rmtree(cache)
        raise
    result = stage.result
    if result.failures or not failures:  # otherwise what arrived is kept for the next try
        shutil.rmtree(cache)
    result.failures += failures
    return result


def _downloads(data: Data, subsets: str | Sequence[str] | None) -> list[Download]:
    available = {download.subset for download in data.dataset.downloads}
    if not available:
        raise UsageError(f"{data.name} has no download address.\nGet its files by hand and use `data import`.")
    wanted = split_names(subsets) or available
    if strays := sorted(set(wanted) - available):
        raise unknown("subset", strays[0], available, "Only these have download addresses.")
    return [download for download in data.dataset.downloads if download.subset in wanted]


@contextmanager
def _noting_failure(stage: Stage) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        stage.result.failures.append(f"{str(error).splitlines()[0]} It was not installed.")


def _places(stage: Stage, downloads: Sequence[Download], cache: Path) -> dict[Place, list[Found]]:
    by_subset: dict[str, dict[str, list[TextFile]]] = {}
    for download in downloads:
        with _noting_failure(stage):
            files = stage.gather(TextFile(cache / download.path, label=f"{stage.data.name}/{download.path}"))
            by_subset.setdefault(download.subset, {})[download.path] = files
    places: dict[Place, list[Found]] = {}
    declared = stage.data.dataset.parts
    for downloaded in by_subset.values():
        for place, found in _recognized(stage, downloaded).items():
            # What is left of a layout that lacks a file can look like a user's own files, of no subset.
            subset, _ = place
            is_remnant = declared and subset not in declared and subset == stage.task.default_subset
            if not is_remnant:
                places.setdefault(place, []).extend(found)
    return places


def _recognized(stage: Stage, downloaded: Mapping[str, list[TextFile]]) -> dict[Place, list[Found]]:
    """A layout can span several downloads, so one that spoils it is found by leaving each out in turn."""

    def without(left_out: str | None) -> dict[Place, list[Found]]:
        files = [file for path, own in downloaded.items() if path != left_out for file in own]
        return find_places(stage.task, stage.data, files, stage.result.notes)

    with _noting_failure(stage):
        return without(None)
    for path in downloaded:
        with suppress(InputError):
            return without(path)
    return {}


def _add(stage: Stage, place: Place, candidates: Sequence[Found], replace: bool) -> None:
    versions = []
    for candidate in candidates:
        with _noting_failure(stage):
            examples = candidate.read()
            if not stage.is_official(place, examples):
                raise InputError(unofficial(candidate.origin, place))
            versions.append((candidate.origin, examples))
    if not versions:
        return
    examples = one_version(place, versions)
    if loss := stage.loss(place, examples):
        if not replace:
            stage.result.notes.append(f"Kept {loss}, which the download differs from; --replace installs the download.")
            return
        stage.result.notes.append(f"Replaced {loss}.")
    stage.add(place, examples)
