"""Tests drive the real command line, a real MLflow store and really installed plugins."""

import io
import json
import os
import shutil
import socket
import subprocess
import sys
import textwrap
import time
import urllib.request
import zipfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import sharedtask
from sharedtask.base.processes import ProcessGroup
from sharedtask.cli import main
from sharedtask.discovery.registry import registry
from sharedtask.tracking.client import QUIET, connection

ROOT = Path(__file__).parent.parent
SENTENCES = 40
CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def expect(self, status):
        assert self.status == status, self.out + self.err
        assert "Traceback" not in self.err
        return self


def arguments(parts):
    """The first part is split at spaces; the others, such as paths, are one argument each."""
    return [*parts[0].split(), *map(str, parts[1:])]


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        is_expected = os.environ.get("SHAREDTASK_EXPECT_SHARED") == "true"
        (pytest.fail if is_expected else pytest.skip)("the real data is not in ../shared")
    return folder


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """A new SHAREDTASK_HOME, whose name has a space in it."""
    folder = tmp_path_factory.mktemp("user") / "my home"
    monkeypatch.setenv("SHAREDTASK_HOME", str(folder))
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    return folder


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHAREDTASK_HOME", str(folder))
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        with connection():
            return folder / "mlflow.db"


@pytest.fixture
def store(home, empty_store):
    """An MlflowClient on the home's store, which is copied from an empty one since making it takes seconds."""
    home.mkdir(exist_ok=True)
    shutil.copy(empty_store, home)
    with connection() as client:
        pass
    return client


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Run the command line in this process, in an empty folder: cli("run --task T --data", path, status=0)."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(*parts, status=0):
        capfd.readouterr()
        with pytest.raises(SystemExit) as ended:
            main(arguments(parts))
        return Result(ended.value.code or 0, *capfd.readouterr()).expect(status)

    return run


@pytest.fixture
def spawn(tmp_path):
    """Like `cli`, in a process of its own."""

    def run(*parts, status=0, **options):
        command = [sys.executable, "-P", "-m", "sharedtask", *arguments(parts)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", timeout=600, **options)
        return Result(done.returncode, done.stdout, done.stderr).expect(status)

    return run


@pytest.fixture
def write(tmp_path):
    """Write dedented text, or bytes, to a file in the test's folder."""

    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
        return path

    return write_file


@pytest.fixture(scope="session")
def zipped():
    """The bytes of a zip file that holds the given members, by name."""

    def pack(members):
        out = io.BytesIO()
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return out.getvalue()

    return pack


@pytest.fixture
def install(tmp_path_factory, monkeypatch):
    """pip-install projects for this test alone; both `cli` and `spawn` then see them."""
    target = tmp_path_factory.mktemp("site")
    monkeypatch.setenv("PYTHONPATH", str(target), prepend=os.pathsep)

    def pip_install(*projects):
        pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation", "--no-index"]
        subprocess.run([*pip, "--target", target, *projects], check=True)
        monkeypatch.syspath_prepend(target)
        registry.cache_clear()

    yield pip_install
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(target)):
            del sys.modules[name]
    registry.cache_clear()


def _free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def _wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


@pytest.fixture(scope="session")
def free_port():
    return _free_port


@pytest.fixture(scope="session")
def wait_until():
    return _wait_until


@pytest.fixture
def mlflow_server(tmp_path_factory, empty_store):
    """`with mlflow_server() as uri`: a real `mlflow server` on loopback."""

    @contextmanager
    def serve(port=None):
        folder, port = tmp_path_factory.mktemp("server"), port or _free_port()
        shutil.copy(empty_store, folder)
        command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
        command += ["--workers", "1", "--backend-store-uri", f"sqlite:///{folder}/mlflow.db"]
        environment = os.environ | QUIET | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        server = ProcessGroup(
            command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )

        def is_up():
            assert server.process.poll() is None
            try:
                return urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5).read()
            except OSError:
                return False

        try:
            _wait_until(is_up)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.close()

    return serve


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    """made(task, system, **settings): the folder of a test run on the sample. Each is run once, so only read it."""
    folders = {}

    def run(task, system, **settings):
        key = repr((task, system, settings))
        if key not in folders:
            folders[key] = tmp_path_factory.mktemp("run")
            given = {"dataset": "sample", "split": "test", "log": False, "jobs": 1} | settings
            sharedtask.run(task, system, out=folders[key], **given)
        return folders[key]

    return run


@pytest.fixture
def course(root, write, tmp_path):
    """The folder `course`: an edition on the normalization sample, whose final phase is that sample's test set."""
    shutil.copytree(root / "tasks/multilexnorm/sample", tmp_path / "course/data")
    return write(
        "course/task.toml",
        """
        name = "course"
        extends = "multilexnorm"
        groups = { germanic = ["de", "en"], romance = ["es"] }
        ranking.weights = { germanic = 1, romance = 1 }
        options.ignore_case = true
        datasets.tweets.path = "data"
        phases.final = { start = 2031-03-01T12:00:00+01:00, end = 2031-03-08, max_submissions = 2 }
        """,
    )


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
