import hashlib
import http.server
import shutil
import tarfile
import threading
from functools import partial

import pytest

import sharedtask

TRAIN, TEST = b"u\tyou\n\n", b"r\tare\n\n"


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if "cut-short" in self.path:
            self.send_response(200)
            self.send_header("Content-Length", "1000")
            self.end_headers()
            self.wfile.write(TEST)
        else:
            super().do_GET()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path):
    (tmp_path / "www").mkdir()
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "www")) as httpd:
        threading.Thread(target=httpd.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{httpd.server_port}"
        httpd.shutdown()


@pytest.fixture
def fetch(cli, write, server):
    def run(test_url, test_sha256=None, status=0):
        write("www/train", TRAIN)
        pinned = f', sha256 = "{test_sha256}"' if test_sha256 else ""
        toml = f"""
            name = "edition"
            extends = "multilexnorm"
            dataset = "main"
            [datasets.main]
            parts.en = ["train", "test"]
            downloads = [
              {{ url = "{server}/train", path = "en/train.norm", subset = "en", sha256 = "{hashlib.sha256(TRAIN).hexdigest()}" }},
              {{ url = "{test_url}", path = "en/test.norm", subset = "en"{pinned} }},
            ]
        """  # noqa: E501
        return cli("data fetch --format json --task", write("task.toml", toml), status=status)

    return run


@pytest.mark.parametrize(
    ("name", "sha256", "cause"),
    [("absent", None, "404"), ("test", "0" * 64, "checksum"), ("cut-short", None, "connection failed")],
)
def test_a_failed_download_installs_nothing_of_its_own_and_stops_no_other(
    fetch, server, write, home, name, sha256, cause
):
    write("www/test", TEST)
    result = fetch(f"{server}/{name}", sha256, status=1)
    assert cause in result.err
    assert result.json["missing"] == ["en/test"]
    assert [path.name for path in (home / "data/edition/main/en").iterdir()] == ["train.norm"]
    assert fetch(f"{server}/test").json["missing"] == []
    assert [path.name for path in (home / "data/edition").iterdir()] == ["main"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"\n<!DOCTYPE html>\n<html>Sign in</html>\n", "a web page"), (b"\xff\0", "en/test.norm:1")],
)
def test_a_download_that_is_not_data_costs_only_itself(fetch, server, write, content, cause):
    write("www/test", content)
    result = fetch(f"{server}/test", status=1)
    assert cause in result.err and result.json["missing"] == ["en/test"]
    write("www/test", TEST)
    assert fetch(f"{server}/test").json["missing"] == []


@pytest.mark.parametrize("path", ["gold/en/test.norm", "more.zip", "en/dev.parquet"])
def test_a_bad_download_spares_the_others_of_its_subset_and_split(cli, server, write, path):
    write("www/text", "r\n")
    write("www/bad", b"\xff")
    toml = f"""
        name = "edition"
        extends = "multilexnorm"
        dataset = "main"
        datasets.main.downloads = [
          {{ url = "{server}/text", path = "en/test.norm.masked", subset = "en" }},
          {{ url = "{server}/bad", path = "{path}", subset = "en" }},
        ]
    """
    result = cli("data fetch --format json --task", write("task.toml", toml), status=1).json
    assert result["parts"] == [{"subset": "en", "split": "test", "sentences": 1, "gold": False}]
    assert len(result["failures"]) == 1 and path in result["failures"][0]


def test_fetching_keeps_what_the_user_imported(cli, fetch, server, write, home):
    write("www/test", TEST)
    fetch(f"{server}/test")
    cli("data import --task task.toml --replace", write("en/test.norm", "r\tour\n\n"))
    installed = home / "data/edition/main/en/test.norm"
    assert "Kept the gold of en test" in fetch(f"{server}/test").err
    assert installed.read_text() == "r\tour\n\n"
    assert "Replaced the gold of en test" in cli("data fetch --task task.toml --replace").err
    assert installed.read_bytes() == TEST


def test_a_dead_server_gets_a_remedy(cli, free_port):
    error = cli("data fetch --task multilexnorm --subset da --mirror", f"http://127.0.0.1:{free_port()}", status=1).err
    assert "data import" in error


def test_the_built_in_addresses_and_checksums_fit_the_real_files(cli, shared, server, tmp_path):
    from sharedtask_lexnorm.datasets import DATASETS

    for download in DATASETS[0].downloads:
        if download.subset == "nl":
            target = tmp_path / "www" / download.url.partition("://")[2]
            target.parent.mkdir(parents=True, exist_ok=True)
            masked = (shared / "data/multilexnorm/nl/test.norm.masked").read_text(encoding="utf-8")
            if download.sha256:
                shutil.copy(shared / "data/multilexnorm" / download.path, target)
            else:  # stands in for the test gold: the right raw column, left as it is
                target.write_text("\n".join(w and f"{w}\t{w}" for w in masked.split("\n")), encoding="utf-8")
    parts = cli("data fetch --task multilexnorm --subset nl --format json --mirror", server).json["parts"]
    assert [(part["split"], part["gold"]) for part in parts] == [("dev", True), ("test", True), ("train", True)]
    result = cli("run --task multilexnorm --system mfr --no-log --format json").json
    assert (result["dataset"], round(result["overall"]["err"], 2), result["complete"]) == ("multilexnorm", 29.83, False)


IMPORT = "data import --task multilexnorm --dataset own --format json"


def test_nested_zips_with_macos_litter(cli, write, zipped):
    inner = zipped({"data/en/dev.norm": TRAIN, "__MACOSX/data/en/._dev.norm": b"\0\5", "data/.DS_Store": b"\0"})
    assert len(cli(IMPORT, write("outer.zip", zipped({"inner.zip": inner}))).json["parts"]) == 1


def test_a_bad_file_changes_nothing_and_masked_text_keeps_its_gold(cli, write, home):
    cli(IMPORT, write("a/en/test.norm", TEST))
    cli(IMPORT, write("b/en/test.norm.masked", "r\n"))
    write("c/en/test.norm", TRAIN)
    write("c/zz/train.norm", b"\xff")
    assert "c/zz/train.norm:1" in cli(IMPORT, "c", status=1).err
    assert (home / "data/multilexnorm/own/en/test.norm").read_bytes() == TEST


@pytest.mark.parametrize(
    ("name", "content", "loss"),
    [("test.norm.masked", "x\n", "en test (1 sentences with gold)"), ("test.norm", "r\tour\n", "the gold of en test")],
)
def test_an_import_replaces_nothing_unless_asked_to(cli, write, home, name, content, loss):
    installed = home / "data/multilexnorm/own/en"
    cli(IMPORT, write("masked/en/test.norm.masked", "r\n"))
    cli(IMPORT, write("gold/en/test.norm", TEST))
    cli(IMPORT, write("again/en/test.norm", b"r\tare\r\n"))
    write(f"new/en/{name}", content)
    write("new/en/train.norm", TRAIN)
    assert loss in cli(IMPORT, "new", status=1).err
    assert {path.name: path.read_bytes() for path in installed.iterdir()} == {"test.norm": TEST}
    assert f"Replaced {loss}" in cli(IMPORT, "new", "--replace").err
    assert (installed / "test.norm").read_bytes() != TEST


def test_a_split_is_told_by_a_name_and_never_guessed_at_a_loss(cli, write, home):
    assert "Nothing tells the split" in cli(IMPORT, write("first.norm", TEST), "--subset", "en").err
    assert cli(IMPORT, write("training.norm", TRAIN), "--subset", "en").json["parts"][0]["split"] == "train"
    assert "Give --split" in cli(IMPORT, write("second.norm", TRAIN), "--subset", "en", "--replace", status=1).err
    assert "found no data" in cli(IMPORT, write("my.dev.norm.pred", TRAIN), "--subset", "en", status=1).err
    assert (home / "data/multilexnorm/own/en/test.norm").read_bytes() == TEST


def test_archives_cannot_escape_or_nest_without_bound(cli, write, tmp_path, zipped):
    assert "points outside" in cli(IMPORT, write("up.zip", zipped({"../../x.norm": TRAIN})), status=1).err
    nested = TRAIN
    for _ in range(7):
        nested = zipped({"more.zip": nested})
    assert "nested more than 5" in cli(IMPORT, write("deep.zip", nested), status=1).err
    assert "cannot unpack" in cli(IMPORT, write("cut.zip", nested[:50]), status=1).err
    with tarfile.open(tmp_path / "link.tar", "w") as tar:
        link = tarfile.TarInfo("en/dev.norm")
        link.type, link.linkname = tarfile.SYMTYPE, str(write("private", TRAIN))
        tar.addfile(link)
    assert "found no data" in cli(IMPORT, "link.tar", status=1).err


def test_the_api_raises_and_never_prints(capfd):
    with pytest.raises(sharedtask.SharedTaskError, match="no such file"):
        sharedtask.import_data("multilexnorm", ["nowhere"])
    assert sharedtask.run("multilexnorm", "lai", subsets="en", log=False).overall["err"] == 0
    assert capfd.readouterr() == ("", "")
