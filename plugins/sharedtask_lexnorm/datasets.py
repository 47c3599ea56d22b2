"""Where the MultiLexNorm data comes from. `checksums.json` pins the files; each `task.toml` pins its test inputs."""

import json
from pathlib import Path

from sharedtask import SPLITS, Dataset, Download

_PINS = json.loads(Path(__file__).with_name("checksums.json").read_bytes())
_RELEASE = "https://raw.githubusercontent.com/WeerayutBu/MultiLexNorm2/0281e9eed5ed6b4924fa8ccad2210772555e3f18/data"
_TEST_GOLD = "https://bitbucket.org/robvanderg/multilexnorm/raw/e92e5b8f111fea15c7c88aebd4c058f6a1ca8d74/data"
_FOLDERS = {"train.norm": "train", "dev.norm": "dev", "test.norm.masked": "test_masked"}


def _release(group: str) -> list[Download]:
    return [
        Download(url=f"{_RELEASE}/{_FOLDERS[name]}/{group}/{path}", path=path, subset=language, sha256=sha256)
        for path, sha256 in _PINS[group].items()
        for language, name in [path.split("/")]
    ]


def _dataset(name: str, title: str, downloads: list[Download]) -> Dataset:
    paths, languages = {download.path for download in downloads}, sorted({download.subset for download in downloads})
    parts = {code: [s for s in SPLITS if s != "dev" or f"{code}/dev.norm" in paths] for code in languages}
    return Dataset(name=name, task=name, title=title, parts=parts, downloads=downloads)


_ORIGINAL = _release("original_languages")
# The test gold has no published checksum. Its commit pins it, and its raw column must be the masked file's.
_GOLD = [
    Download(url=f"{_TEST_GOLD}/{language}/test.norm", path=f"gold/{language}/test.norm", subset=language)
    for language in dict.fromkeys(download.subset for download in _ORIGINAL)
]

DATASETS = [
    _dataset("multilexnorm", "The final 2021 release (van der Goot et al. 2021; CC BY-SA)", _ORIGINAL + _GOLD),
    # The final phase's Korean test text is not that of the 2025 release, so it has no address and must be imported.
    _dataset(
        "multilexnorm-2026",
        "The final phase: fetch the 2025 release, or import weerayut/multilexnorm2026-full-pub from Hugging Face",
        _ORIGINAL + _release("new_languages"),
    ),
]
