"""Where the alignment data comes from. `checksums.json` pins the files, and the official inputs by content."""

import json
from pathlib import Path

from sharedtask import SPLITS, Dataset, Download
from sharedtask_wordalign.importing import XL_WA_LANGUAGES

_PINS = json.loads(Path(__file__).with_name("checksums.json").read_bytes())
_WORKSHOPS = "http://web.eecs.umich.edu/~mihalcea"
_INUKTITUT = "https://raw.githubusercontent.com/DIMPLY/InuktitutMorph/009856aca6c2dc2c304e7bd6c7ea4f9ab126a8ec"
_XL_WA = "https://raw.githubusercontent.com/SapienzaNLP/XL-WA/f5c9ea26daa4e53e5f3fa133a45e1bede1db816d/data"
_INUKTITUT_FILES = {
    "training": ["SentenceAligned.v1_1.txt.e", "SentenceAligned.v1_1.txt.i"],
    "trial": ["trial.e", "trial.i", "trial.wa"],
    "test": ["test.e", "test.i", "test.wa"],
}


def _download(address: str, path: str, subset: str) -> Download:
    return Download(url=f"{address}/{path}", path=path, subset=subset, sha256=_PINS["sha256"].get(path))


def _dataset(name: str, title: str, subsets: list[str], downloads: list[Download]) -> Dataset:
    parts = {subset: list(SPLITS) for subset in subsets}
    digests = _PINS["inputs"][name]
    return Dataset(name=name, task="wordalign", title=title, parts=parts, downloads=downloads, digests=digests)


_ROMANIAN_2003 = [
    _download(_WORKSHOPS, "wpt/data.protected/Romanian-English.training.tar.gz", "ro-en"),
    _download(_WORKSHOPS, "wpt/data/Romanian-English.test.tar.gz", "ro-en"),
]
_ROMANIAN_2005 = _download(_WORKSHOPS, "wpt05/data/Romanian-English.test.tar.gz", "ro-en")
_INUKTITUT_2005 = [
    _download(_INUKTITUT, f"English-Inuktitut.{part}/{name}", "en-iu")
    for part, names in _INUKTITUT_FILES.items()
    for name in names
]
_FRENCH_2003 = [
    _download(_WORKSHOPS, f"wpt/data/English-French.{part}.tar.gz", "en-fr") for part in ("training", "trial", "test")
]

DATASETS = [
    _dataset(
        "wpt05",
        "The ACL 2005 shared task (Martin, Mihalcea and Pedersen 2005)",
        ["en-hi", "en-iu", "ro-en"],
        [*_ROMANIAN_2003, _ROMANIAN_2005, *_INUKTITUT_2005],
    ),
    _dataset(
        "wpt03",
        "The HLT-NAACL 2003 shared task (Mihalcea and Pedersen 2003)",
        ["en-fr", "ro-en"],
        [*_FRENCH_2003, *_ROMANIAN_2003],
    ),
    _dataset(
        "xl-wa",
        "XL-WA, English to 10 languages (Martelli et al. 2023; CC BY-NC-SA 4.0)",
        [f"en-{language}" for language in XL_WA_LANGUAGES],
        [
            _download(_XL_WA, f"{language}/{split}.tsv", f"en-{language}")
            for language in XL_WA_LANGUAGES
            for split in SPLITS
        ],
    ),
]
