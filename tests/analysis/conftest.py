import os
import shutil

import pytest

import sharedtask

SENTENCES = 40
CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def norm_text(right, sentences=SENTENCES, word="u"):
    """Each sentence has one word to normalize, and the first `right` of them are normalized."""
    return "".join(f"{word}{n}\t{'you' if n < right else f'{word}{n}'}\nok\tok\n\n" for n in range(sentences))


@pytest.fixture
def data(write):
    """Two languages whose dev and test sets have 40 words to normalize each."""
    for language in ("de", "en"):
        write(f"data/{language}/train.norm", f"u0\tyou\n{language}\t{language}\n")
        write(f"data/{language}/test.norm", norm_text(SENTENCES, word="t"))
        path = write(f"data/{language}/dev.norm", norm_text(SENTENCES))
    return path.parent.parent


@pytest.fixture
def log(store, data, write, tmp_path_factory):
    """Log a run that gets so many words right in each language: log("name", de=10, en=20) has an ERR of 37.5."""

    def log_run(system, de=None, en=None, split="dev", task="multilexnorm", **keywords):
        folder = tmp_path_factory.mktemp("predictions")
        for language, right in {"de": de, "en": en}.items():
            if right is not None:
                write(folder / language / f"{split}.norm.pred", norm_text(right, word="u" if split == "dev" else "t"))
        return sharedtask.score(task, folder, system=system, **{"data": data} | keywords)

    return log_run


@pytest.fixture(scope="session")
def program():
    """The path of a program. A test skips without it, except in CI."""

    def find(name):
        if not (path := shutil.which(name)):
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is not installed")
        return path

    return find


@pytest.fixture(scope="module")
def browser(program):
    from playwright.sync_api import sync_playwright

    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)
