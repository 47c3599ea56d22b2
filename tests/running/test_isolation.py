"""No fit sees what another left behind. A lookup system that did would score far above its honest twin."""

import json
import os
import shutil
import subprocess
import sys
from functools import partial

import pytest

from sharedtask.running.workers import pool

RUN = "run --task multilexnorm --subset es --no-log --format json --system"
LOOKUP = """
    import json, os, pathlib

    class Lookup:
        shared = {}

        def __init__(self, keep: str = "instance"):
            self.keep = keep

        def fit(self, train):
            self.seen = Lookup.shared if self.keep == "class" else {}
            path = pathlib.Path(self.keep) if self.keep.endswith(".json") else None
            if path and path.exists():
                self.seen = json.loads(path.read_text())
            for raw, gold in train:
                self.seen.update(zip(raw, gold))
            if path:
                path.write_text(json.dumps(self.seen))
            self.context.log_metric("process", os.getpid())

        def predict(self, inputs):
            return [[self.seen.get(word, word) for word in sentence] for sentence in inputs]

    class Kept(Lookup):
        keeps_state = True

    class Cached(Lookup):
        def fit(self, train):
            download = self.context.cache_dir / "words.txt"
            if not download.exists():
                download.write_text("no labels")
            download.read_text()
            super().fit(train)
"""
TAG = """awk -F'\\t' 'NR==FNR{m[$1]=$2;next} !NF{print;next} {print $1 "\\t" (($1 in m)?m[$1]:$1)}' %s "$1" """
can_mount = sys.platform == "linux" and not subprocess.run("unshare -Urm true", shell=True, check=False).returncode
needs_overlay = pytest.mark.skipif(not can_mount, reason="this system allows no private mounts")


@pytest.fixture(autouse=True)
def system(write):
    write("lookup.py", LOOKUP)


@pytest.fixture
def honest(cli):
    return cli(RUN, "lookup.py:Lookup").json["overall"]["err"]


@pytest.fixture
def without(monkeypatch):
    """As on macOS and Windows: without(forks=False)."""
    return lambda **lacking: monkeypatch.setattr(pool, "Mode", partial(pool.Mode, **lacking))


def processes(run):
    return {points[0][1] for points in run["curves"].values()}


@pytest.mark.parametrize("forks", [True, False])
def test_no_fit_finds_anothers_memory(cli, honest, without, forks):
    without(forks=forks)
    run = cli(RUN, "lookup.py:Lookup", "--param", "keep=class").json
    assert (run["overall"]["err"], len(processes(run))) == (honest, 10)


def test_the_score_of_a_class_attribute_on_real_data(cli, shared):
    run = cli(RUN, "lookup.py:Lookup", "--param", "keep=class", "--data", shared / "data/multilexnorm").json
    assert run["overall"]["err"] == pytest.approx(20.98, abs=0.005)


def test_a_system_may_keep_its_process_but_its_subclass_must_say_so_again(cli, write):
    assert len(processes(cli(RUN, "lookup.py:Kept", "--jobs", 1).json)) == 1
    write("child.py", "import lookup\nclass Child(lookup.Kept): pass")
    assert len(processes(cli(RUN, "child.py:Child", "--jobs", 1).json)) == 10


@needs_overlay
@pytest.mark.parametrize("path", ["model.json", "models/there.json", "{folder}/model.json"])
def test_no_fit_finds_anothers_files_in_the_working_folder(cli, write, honest, tmp_path, path):
    there = write("models/there.json", "{}")
    result = cli(RUN, "lookup.py:Lookup", "--param", f"keep={path.format(folder=tmp_path)}", "--out", "out")
    assert result.json["overall"]["err"] == honest
    assert (there.read_text(), (tmp_path / "model.json").exists()) == ("{}", False)
    assert "kept apart" in result.err
    assert len(list(tmp_path.glob("out/_jobs/*/written/**/*.json"))) == 10


@needs_overlay
def test_a_user_without_rights_gets_the_same_isolation(write, honest, tmp_path):
    if not shutil.which("setpriv") or os.geteuid():
        pytest.skip("the other tests run without rights already")
    command = ["setpriv", "--bounding-set=-sys_admin", sys.executable, "-m", "sharedtask", *RUN.split()]
    command += ["lookup.py:Lookup", "--param", "keep=model.json"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    assert json.loads(printed)["overall"]["err"] == honest


@pytest.mark.parametrize("overlays", [pytest.param(True, marks=needs_overlay), False])
def test_a_programs_model_file_is_kept_apart_or_the_score_is_refused(cli, write, honest, without, overlays):
    without(overlays=overlays)
    write("model.txt", "")
    write("tag.sh", TAG % "model.txt")
    commands = "--param", "train_command=cp {train} model.txt", "--param", "command=sh tag.sh {input}"
    result = cli(RUN, "command", *commands, status=0 if overlays else 1)
    assert result.json["overall"].get("err") == (honest if overlays else None)
    assert overlays or "model.txt, which was written during the run" in result.err


@pytest.mark.parametrize("linked", [False, True])
def test_a_file_outside_the_working_folder_is_noticed(cli, tmp_path, tmp_path_factory, linked):
    folder = tmp_path_factory.mktemp("elsewhere")
    (tmp_path / "link").symlink_to(folder)
    path = f"{'link' if linked else folder}/model.json"
    refused = cli(RUN, "lookup.py:Lookup", "--param", f"keep={path}", "--jobs", 1, status=1)
    assert not refused.json["subsets"]
    assert f"several fits used {folder}/model.json" in refused.err


def test_the_runs_of_a_sweep_do_not_share_a_file_either(cli, tmp_path_factory):
    keep = f"keep={tmp_path_factory.mktemp('elsewhere')}/model.json"
    refused = cli(RUN.replace("subset es", "subset en"), "lookup.py:Lookup", "--param", keep, "--seed", "1,2", status=1)
    assert [bool(run["subsets"]) for run in refused.json["runs"]] == [True, False]


def test_the_cache_folder_may_be_shared(cli, honest):
    assert cli(RUN, "lookup.py:Cached").json["overall"]["err"] == honest


ONCE = """
    import json, pathlib
    from concurrent.futures import ProcessPoolExecutor

    def learn(path, train):
        if not path.exists():
            path.write_text(json.dumps({word: norm for raw, gold in train for word, norm in zip(raw, gold)}))
        return json.loads(path.read_text())

    class Once:
        def __init__(self, path: pathlib.Path, in_child: bool):
            self.path, self.in_child = path, in_child

        def fit(self, train):
            with ProcessPoolExecutor(1) as pool:
                mapping = pool.map if self.in_child else map
                [self.seen] = mapping(learn, [self.path], [list(train)])

        def predict(self, inputs):
            return [[self.seen.get(word, word) for word in sentence] for sentence in inputs]
"""


@pytest.mark.parametrize("in_child", [False, True])
def test_a_file_that_only_the_first_fit_writes_is_refused_in_later_runs_too(cli, write, tmp_path_factory, in_child):
    write("once.py", ONCE)
    path = tmp_path_factory.mktemp("elsewhere") / "model.json"
    run = RUN, "once.py", "--jobs", 1, "--param", f"path={path}", "--param", f"in_child={in_child}"
    assert "several fits used" in cli(*run, status=1).err
    assert "a refused run left behind" in cli(*run, status=1).err


def test_fits_do_not_share_a_file_that_the_import_opened(cli, write):
    write("words.txt", "u")
    write(
        "opened.py",
        """
        WORDS = open("words.txt")

        class Opened:
            def predict(self, inputs):
                assert WORDS.read() == "u"
                return inputs
        """,
    )
    assert cli(RUN.replace("subset es", "subset de,en"), "opened.py", "--jobs", 1).json["overall"]["err"] == 0
