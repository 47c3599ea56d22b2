"""`data fetch`: download, verify, import."""

from __future__ import annotations

import logging
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from sharedtask.base.errors import InputError, SharedTaskError, UsageError, unknown
from sharedtask.base.files import writing
from sharedtask.base.progress import Progress
from sharedtask.base.redaction import redact
from sharedtask.contract.parts import Found
from sharedtask.contract.rules import Download
from sharedtask.contract.task import Task
from sharedtask.data.importing import Imported, Place, Stage, destination, find_places, one_version, staging, unofficial
from sharedtask.data.store import split_names
from sharedtask.discovery.registry import get_task
from sharedtask.text.text_file import TextFile

TIMEOUT_SECONDS = 30
_WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<(!doctype html|html|head|body)[\s>]", re.I)


def fetch_data(
    task: str | Path | Task,
    *,
    dataset: str | None = None,
    subsets: str | Sequence[str] | None = None,
    mirror: str | None = None,
    replace: bool = False,
    observer: Progress | None = None,
) -> Imported:
    """Download a dataset and import it. What arrives is installed, and what does not is listed in `failures`.

    Installed text or gold that a download differs from is kept, unless `replace` is set.
    A `mirror` serves each file at `<mirror>/<host>/<path>`, as `wget --force-directories` lays them out.
    """
    chosen, observer = get_task(task), observer or Progress()
    if dataset and dataset not in chosen.offers.datasets:
        raise unknown("dataset", dataset, chosen.offers.datasets)
    data = destination(chosen, dataset)
    available = {download.subset for download in data.dataset.downloads}
    if not available:
        raise UsageError(f"{data.name} has no download address.\nGet its files by hand and use `data import`.")
    wanted = split_names(subsets) or available
    if strays := sorted(set(wanted) - available):
        raise unknown("subset", strays[0], available, "Only these have download addresses.")
    downloads = [download for download in data.dataset.downloads if download.subset in wanted]
    cache = data.folder.with_name(f".downloads-{data.name}")
    failures, arrived = [], []
    observer.started(f"Fetching {data.name}", len(downloads))
    for download in downloads:
        url = f"{mirror.rstrip('/')}/{download.url.partition('://')[2]}" if mirror else download.url
        if failure := _retrieve(url, download, cache, observer):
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
            is_remnant = declared and place[0] not in declared and place[0] == stage.task.default_subset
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
            if not stage.is_official(place, examples := candidate.read()):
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


def _retrieve(url: str, download: Download, cache: Path, observer: Progress) -> str | None:
    """Download one file unless it is there already, and return what went wrong, if anything did."""
    import pooch
    import requests

    target = cache / download.path
    if not target.resolve().is_relative_to(cache.resolve()):
        return "its `path` leaves the download folder."
    pooch.get_logger().setLevel(logging.ERROR)
    downloader = pooch.HTTPDownloader(_Bar(download.path, observer), chunk_size=2**18, timeout=TIMEOUT_SECONDS)
    with writing(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            pooch.retrieve(url, download.sha256, target.name, target.parent, downloader=downloader)
        except requests.HTTPError as error:
            return f"the server answered {str(error).partition(' for url')[0]}."
        except requests.RequestException as error:
            return f"the connection failed ({type(error).__name__})."
        except ValueError:
            return "its SHA-256 checksum is wrong, so it was discarded."
        with target.open("rb") as stream:
            is_page = _WEB_PAGE.match(stream.read(2**10))
        if is_page and not download.sha256:
            target.unlink()
            return "the server sent a web page in its place."
    return None


class _Bar:
    """The progress bar interface that pooch calls."""

    def __init__(self, name: str, observer: Progress) -> None:
        self.name, self.observer = name, observer
        self.done = self.total = 0

    def update(self, size: int) -> None:
        self.done += size
        self.observer.progress(self.name, self.done, self.total or None, "")

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        pass
