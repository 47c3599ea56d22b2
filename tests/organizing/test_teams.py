import json
import shutil

import pytest

import sharedtask
from sharedtask.data.archives import Allowance

ALIGN = "score-all --task wordalign --dataset sample --format json"


@pytest.fixture
def links(made):
    run = made("wordalign", "diagonal")
    return {pair: (run / pair / "test.wa.pred").read_bytes() for pair in ("en-fr", "en-hi", "ro-en")}


def summary(result):
    return {run["system"]: (run["track"], sorted(run["subsets"])) for run in result.json["runs"]}


def test_every_shape_of_submission_is_logged_under_its_team(cli, write, links, store, made, zipped):
    whole = {f"{pair}/test.wa": content for pair, content in links.items()}
    write("in/nested.zip", zipped({"v1/inner.zip": zipped(whole), "__MACOSX/v1/._inner.zip": b"\0"}))
    write("in/nested.system.toml", 'name = "somebody else"\nresources = "mBERT"\nlicense = "MIT"'.encode("utf-16"))
    write("in/J. Smith (late).txt", links["ro-en"])
    write("in/split.en-fr.wa", links["en-fr"])
    write("in/split.ro-en.wa", links["ro-en"])
    write("in/loose/our output.txt", links["en-hi"])
    write("in/loose/README.md", "# Hello")
    for run in ("run1", "run2"):
        write(f"in/many/{run}/ro-en/test.wa", links["ro-en"])
    write("in/many/run2/system.toml", 'resources = ["a dictionary"]')
    write("in/tracks/limited/en-fr/test.wa", links["en-fr"])
    write("in/tracks/unlimited/ro-en/test.wa", links["ro-en"])
    write("in/README.md", "Received by mail.")
    result = cli(f"{ALIGN} in")
    assert summary(result) == {
        "J. Smith late": ("unlimited", ["ro-en"]),
        "loose": ("unlimited", ["en-hi"]),
        "many/run1": ("unlimited", ["ro-en"]),
        "many/run2": ("unlimited", ["ro-en"]),
        "nested": ("unlimited", ["en-fr", "en-hi", "ro-en"]),
        "split": ("unlimited", ["en-fr", "ro-en"]),
        "tracks/limited": ("limited", ["en-fr"]),
        "tracks/unlimited": ("unlimited", ["ro-en"]),
    }
    assert "loose: Nothing declares the resources" in result.err
    nested = next(run for run in result.json["runs"] if run["system"] == "nested")
    assert (
        nested["subsets"]
        == json.loads(
            cli("score --task wordalign --dataset sample --format json --pred", made("wordalign", "diagonal")).out
        )["subsets"]
    )
    logged = store.get_run(nested["run_id"]).data.tags
    assert (logged["system"], logged["track"], logged["resources"]) == ("nested", "unlimited", "mBERT")


def test_each_bad_submission_gets_its_own_message_and_stops_nobody(
    cli, write, links, tmp_path, root, monkeypatch, zipped
):
    monkeypatch.setattr("sharedtask.organizing.judging.Allowance", lambda: Allowance(size=100_000))
    good = {"ro-en/test.wa": links["ro-en"]}
    write("in/good.zip", zipped(good))
    write("in/cut.zip", zipped(good)[:40])
    write("in/escape.zip", zipped({"../../escaped.txt": "x"}))
    write("in/huge.zip", zipped({"ro-en/test.wa": "1 1 1\n" * 100_000}))
    write("in/cheat.zip", zipped(good | {"system.toml": 'track = "limited"\nresources = ["GPT"]'}))
    write("in/typo.zip", zipped(good | {"system.toml": 'resourses = ["GPT"]'}))
    write("in/half/a/ro-en/test.wa", links["ro-en"])
    write("in/half/b/ro-en/test.wa", links["ro-en"] + b"1 99 1\n")
    write("in/empty/README.md", "Sorry.")
    (tmp_path / "in/linked/ro-en").mkdir(parents=True)
    (tmp_path / "in/linked/ro-en/test.wa").symlink_to(root / "tasks/wordalign/sample/ro-en/test.wa")
    result = cli(f"{ALIGN} --no-log in", status=1)
    assert list(summary(result)) == ["good", "half/a"]
    causes = {
        "cheat": "allows no outside resources",
        "cut": "cannot unpack it",
        "empty": "found no test predictions",
        "escape": "points outside the archive",
        "half/b": "half/b/ro-en/test.wa:",
        "huge": "more than the limit",
        "linked": "is a link",
        "typo": "unknown field `resourses`",
    }
    assert list(result.json["refused"]) == list(causes)
    for team, cause in causes.items():
        assert cause in result.json["refused"][team] and f"error: {team}: " in result.err
    assert not list(tmp_path.parent.rglob("escaped.txt"))


def test_an_archive_of_all_teams_and_the_splits_that_their_files_tell(cli, made, write, tmp_path, zipped):
    for team, split in (("early", "dev"), ("late", "test")):
        run = made("multilexnorm-2026", "mfr", split=split)
        sharedtask.submit("multilexnorm-2026", run, tmp_path / f"all/{team}.zip", any_inputs=True)
    write("all/broken.zip", zipped({"predictions.json": "[{"}))
    shutil.copytree(made("multilexnorm-2026", "mfr", split="dev"), tmp_path / "all/folder")
    archive = shutil.make_archive(tmp_path / "mail", "zip", tmp_path, "all")
    result = cli("score-all --task multilexnorm-2026 --dataset sample --no-log --format json", archive, status=1).json
    assert {run["system"]: run["split"] for run in result["runs"]} == {"early": "dev", "folder": "dev", "late": "test"}
    assert "broken.zip/predictions.json:" in result["refused"]["broken"]


def test_the_organizers_own_mistakes_are_told_once(cli, course, write):
    write("in/a/en/test.norm.pred", "x\tx\n")
    cli("export data --task course --out copy")
    assert "has no test set with gold" in cli("score-all --task copy --split test in", status=1).err
    assert "unknown track" in cli("score-all --task course --track closed in", status=2).err
    assert "does not exist" in cli("score-all --task course nowhere", status=1).err
    assert "is one submission" in cli("score-all --task course in/a", status=1).err


def test_no_file_of_a_team_is_passed_over_in_silence(cli, write, made):
    run = made("multilexnorm", "mfr")
    for language, own_name in {"de": "de/output.txt", "en": "en/test.norm.pred", "es": "third.txt"}.items():
        content = (run / language / "test.norm.pred").read_bytes()
        for name in (f"हिन्दी टीम/{own_name}", f"stray/{language}.pred", f"notes.{language}.norm.pred"):
            write(f"in/{name}", content)
    write("in/stray/requirements.txt", "numpy\n")
    result = cli("score-all --task multilexnorm --dataset sample --no-log --format json in")
    assert summary(result) == dict.fromkeys(["हिन्दी टीम", "stray", "notes"], ("open", ["de", "en", "es"]))
    assert "requirements.txt: it fits no subset" in result.err
    write("in/stray/es.pred", "broken\tfile\n")
    assert "es.pred" in cli("score-all --task multilexnorm --dataset sample --no-log in", status=1).err


@pytest.mark.parametrize(
    ("example", "inbox", "team", "published"),
    [("wnut17", "wnut17/submissions", "uh_ritual", 41.86), ("tweeteval", "tweeteval", "predictions", None)],
)
def test_the_submissions_of_past_tasks_are_scored_as_they_are(cli, root, shared, example, inbox, team, published):
    options = "score-all --no-log --format json --task"
    runs = cli(options, root / "examples" / example, shared / "data/past-tasks" / inbox).json["runs"]
    (run,) = [run for run in runs if run["system"] == team]
    assert run["complete"] and run["split"] == "test"
    assert published is None or run["overall"][run["ranked_by"]] == pytest.approx(published, abs=0.005)


def test_the_team_in_a_name_from_wmt_or_moodle(cli, write, links):
    write("in/generaltest2022.ro-en.hyp.Online-A.en", links["ro-en"])
    write("in/Jane Doe_1234_assignsubmission_file/answer.txt", links["ro-en"])
    assert list(summary(cli(f"{ALIGN} --no-log in"))) == ["Jane Doe", "Online-A"]
