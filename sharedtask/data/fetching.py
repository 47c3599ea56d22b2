"""`data fetch`: download, verify, import."""

from __future__ import annotations

import logging
import shutil
from collections.abc import Sequence
from pathlib import Path

from sharedtask.data.importing import Imported, destination, install
from sharedtask.data.store import split_names
from sharedtask.errors import SharedTaskError, UsageError, unknown
from sharedtask.files import writing
from sharedtask.observer import Observer
from sharedtask.redaction import redact
from sharedtask.registry import registry
from sharedtask.rules import Download
from sharedtask.task import Task
from sharedtask.text import TextFile

TIMEOUT_SECONDS = 30


def fetch_data(
    task: str | Path | Task,
    *,
    dataset: str | None = None,
    subsets: str | Sequence[str] | None = None,
    mirror: str | None = None,
    observer: Observer | None = None,
) -> Imported:
    """Download a dataset and import it. What arrives is installed, and what does not is listed in `failures`.

    A `mirror` serves each file at `<mirror>/<host>/<path>`, as `wget --force-directories` lays them out.
    """
    chosen, observer = registry().task(task), observer or Observer()
    if dataset and dataset not in registry().datasets(chosen):
        raise unknown("dataset", dataset, registry().datasets(chosen))
    data = destination(chosen, dataset)
    available = {download.subset for download in data.dataset.downloads}
    if not available:
        raise UsageError(f"{data.name} has no download address.\nGet its files by hand and use `data import`.")
    wanted = split_names(subsets) or available
    if strays := sorted(set(wanted) - available):
        raise unknown("subset", strays[0], available, "Only these have download addresses.")
    downloads = [download for download in data.dataset.downloads if download.subset in wanted]
    cache = data.folder.with_name(f".downloads-{data.name}")
    failures = []
    observer.started(f"Fetching {data.name}", len(downloads))
    for download in downloads:
        url = f"{mirror.rstrip('/')}/{download.url.partition('://')[2]}" if mirror else download.url
        if failure := _retrieve(url, download, cache, observer):
            failures.append(redact(f"{url}: {failure}"))
        observer.finished(download.path)
    if len(failures) == len(downloads):
        remedy = "Try again, use --mirror, or get the files by hand and use `data import`."
        raise SharedTaskError(f"every download failed, the first being {failures[0]}\n{remedy}")
    try:
        result = install(chosen, data, [TextFile(cache, label=data.name)], official_only=True)
    except SharedTaskError:
        shutil.rmtree(cache)
        raise
    if result.failures or not failures:  # otherwise what arrived is kept for the next try
        shutil.rmtree(cache)
    result.failures += failures
    return result


def _retrieve(url: str, download: Download, cache: Path, observer: Observer) -> str | None:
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
    return None


class _Bar:
    """The progress bar interface that pooch calls."""

    def __init__(self, name: str, observer: Observer) -> None:
        self.name, self.observer = name, observer
        self.done = self.total = 0

    def update(self, size: int) -> None:
        self.done += size
        self.observer.progress(self.name, self.done, self.total or None, "")

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        pass
