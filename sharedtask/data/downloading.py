"""Downloading one file, and verifying it."""

from __future__ import annotations

import logging
import re
from pathlib import Path

from sharedtask.base.files import writing
from sharedtask.base.progress import Progress
from sharedtask.contract.rules import Download

TIMEOUT_SECONDS = 30
_WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<(!doctype html|html|head|body)[\s>]", re.I)


def retrieve(url: str, download: Download, cache: Path, observer: Progress) -> str | None:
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
        self.name = name
        self.observer = observer
        self.done = 0
        self.total = 0

    def update(self, size: int) -> None:
        self.done += size
        self.observer.progress(self.name, self.done, self.total or None, "")

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        pass
