"""Where the MultiLexNorm data comes from. `checksums.json` pins the files, and the official inputs by content."""

import json
from pathlib import Path

from sharedtask import Dataset, Download

_PINS = json.loads(Path(__file__).with_name("checksums.json").read_bytes())
_RELEASE = "https://raw.githubusercontent.com/WeerayutBu/MultiLexNorm2/0281e9eed5ed6b4924fa8ccad2210772555e3f18/data"
_TEST_GOLD = "https://bitbucket.org/robvanderg/multilexnorm/raw/e92e5b8f111fea15c7c88aebd4c058f6a1ca8d74/data"
_FOLDERS = {"train.norm": "train", "dev.norm": "dev", "test.norm.masked": "test_masked"}
_FILES = {tuple(path.split("/")): sha256 for path, sha256 in _PINS["sha256"].items()}
_LANGUAGES = sorted({language for language, _ in _FILES})

_DOWNLOADS = [
    Download(
        url=f"{_RELEASE}/{_FOLDERS[name]}/original_languages/{language}/{name}",
        path=f"{language}/{name}",
        subset=language,
        sha256=sha256,
    )
    for (language, name), sha256 in _FILES.items()
]
# The test gold has no published checksum. Its commit pins it, and its raw column must be the masked file's.
_DOWNLOADS += [
    Download(url=f"{_TEST_GOLD}/{language}/test.norm", path=f"gold/{language}/test.norm", subset=language)
    for language in _LANGUAGES
]

DATASETS = [
    Dataset(
        name="multilexnorm",
        task="multilexnorm",
        title="The final 2021 release (van der Goot et al. 2021; CC BY-SA)",
        parts={
            language: ["train", "dev", "test"] if (language, "dev.norm") in _FILES else ["train", "test"]
            for language in _LANGUAGES
        },
        downloads=_DOWNLOADS,
        digests=_PINS["inputs"],
    )
]
