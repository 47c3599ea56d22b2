"""The participants' copy, and the Codabench bundle."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
import yaml

import sharedtask


@pytest.mark.parametrize("task", ["multilexnorm", "wordalign"])
def test_the_participants_copy_differs_only_in_its_test_gold(cli, root, tmp_path, task):
    shutil.copytree(root / "tasks" / task / "sample", source := tmp_path / "all")
    (next(source.glob("*-*/"), source / "en") / "answers.bak").write_text("secret")
    cli(f"export data --task {task} --data all --out copy.zip")
    shutil.unpack_archive(tmp_path / "copy.zip", copy := tmp_path / "copy")
    assert not list(copy.rglob("*.bak")) and not list(copy.rglob("test.wa"))
    reader = sharedtask.get_task(task)
    for folder in source.glob("*/"):
        for split in (split for split in sharedtask.SPLITS if reader.split_files(folder, split)):
            whole, given = (reader.read_split(place / folder.name, split) for place in (source, copy))
            assert list(given.inputs) == list(whole.inputs)
            assert (given.gold and list(given.gold)) == (None if split == "test" else whole.gold and list(whole.gold))
    assert "exists already" in cli(f"export data --task {task} --data all --out copy.zip", status=2).err
    assert "lies in the data folder" in cli(f"export data --task {task} --data all --out all/x", status=2).err


def test_the_copy_of_an_edition_carries_its_rules_and_pins_but_no_phases_gold(cli, course, tmp_path):
    course.write_text(course.read_text() + 'phases.trial.split = "dev"\n')
    train = tmp_path / "course/data/de/train.norm"
    train.write_text(train.read_text() + "\n" + train.with_name("test.norm").read_text())
    exported = cli("export data --task course --out copy --format json")
    assert {part["split"] for part in exported.json["parts"] if part["gold"]} == {"train"}
    assert re.search(r"(\d+) of the \1 de test sentences are also in a split with gold", exported.err)
    theirs, ours = sharedtask.get_task("copy").rules, sharedtask.get_task("course").rules
    assert (theirs.ranking, theirs.groups, theirs.options) == (ours.ranking, ours.groups, ours.options)
    assert theirs.phases["final"].inputs == sharedtask.input_pins("course")
    assert theirs.phases["final"].start == ours.phases["final"].start
    kept = cli("export data --task course --out more --withhold test --format json").json["parts"]
    assert {part["split"] for part in kept if part["gold"]} == {"train", "dev"}


@pytest.fixture
def codabench(tmp_path):
    """Run a bundle's scoring program as Codabench lays it out, in a Python with only the Dockerfile's libraries."""

    def run(bundle, submission, phase=0):
        app = tmp_path / "app"
        shutil.rmtree(app, ignore_errors=True)
        shutil.unpack_archive(bundle, app / "bundle")
        competition = yaml.safe_load((app / "bundle/competition.yaml").read_text())
        task = competition["tasks"][competition["phases"][phase]["tasks"][0]]
        shutil.copytree(app / "bundle" / task["scoring_program"], app / "program")
        shutil.copytree(app / "bundle" / task["reference_data"], app / "input/ref")
        shutil.unpack_archive(submission, app / "input/res")
        (app / "output").mkdir()
        (site := app / "site").mkdir()
        for name in re.findall(r"([\w-]+)==", (app / "bundle/Dockerfile").read_text()):
            distribution = metadata.distribution(name)
            for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
                (site / top).symlink_to(distribution.locate_file(top))
        shutil.rmtree(app / "bundle")
        python, *arguments = shlex.split(yaml.safe_load((app / "program/metadata.yaml").read_text())["command"])
        assert python == "python3"
        environment = {"PYTHONPATH": str(site), "HOME": str(app / "home")}
        command = [sys.executable, "-S", "-B", *arguments]
        done = subprocess.run(command, cwd=app / "program", env=environment, capture_output=True, text=True)
        assert "Traceback" not in done.stderr and not (app / "home").exists(), done.stderr
        if done.returncode:
            assert not list((app / "output").iterdir())
            return done.stderr
        assert done.stderr == "" and [path.name for path in (app / "output").iterdir()] == ["scores.json"]
        scores = json.loads((app / "output/scores.json").read_text())
        assert set(scores) <= {column["key"] for column in competition["leaderboards"][0]["columns"]}
        return scores

    return run


def test_the_bundle_follows_codabenchs_rules(cli, course, tmp_path):
    course.write_text(course.read_text().replace("phases.final", 'phases.trial.split = "dev"\nphases.final'))
    cli("export codabench --task course --out bundle.zip --start trial=2031-01-01 --image me/course:1")
    with zipfile.ZipFile(tmp_path / "bundle.zip") as bundle:
        competition = yaml.safe_load(bundle.read("competition.yaml"))
        files = [competition["image"], competition["terms"], *(page["file"] for page in competition["pages"])]
        assert all(bundle.read(file).strip() for file in files) and bundle.read(files[0]).startswith(b"\x89PNG")
        assert not re.search("mlflow|sharedtask", bundle.read("Dockerfile").decode())
    assert (competition["version"], competition["docker_image"]) == (2, "me/course:1")
    assert [(p["name"], p["start"], p["end"], p.get("max_submissions")) for p in competition["phases"]] == [
        ("trial", "2031-01-01 00:00:00", "2031-03-01 10:59:59", 100_000),
        ("final", "2031-03-01 11:00:00", "2031-03-08 23:59:59", 2),
    ]
    columns = competition["leaderboards"][0]["columns"]
    assert [column["key"] for column in columns[:3]] == ["err", "err_germanic", "err_romance"]
    assert [column["index"] for column in columns] == list(range(len(columns)))
    late = cli("export codabench --task course --out b.zip --start trial=2031-04-01", status=2)
    assert "starts before the trial phase is over" in late.err


def test_it_scores_an_edition_as_score_does_and_wants_every_subset(cli, course, made, codabench):
    cli("export codabench --task course --out bundle.zip")
    cli("submit --task course --pred", made("multilexnorm", "mfr"))
    run, scores = sharedtask.score("course", "submission.zip"), codabench("bundle.zip", "submission.zip")
    parts = {f"err_{name}": row["err"] for name, row in (run.subsets | run.groups).items()}
    assert scores == run.overall | parts and scores["err"] != sum(s["err"] for s in run.subsets.values()) / 3
    cli("submit --task course --no-phase --pred", made("multilexnorm", "mfr", subsets="es"))
    assert "found no predictions for de, en" in codabench("bundle.zip", "submission.zip")


def test_it_scores_the_2026_records_in_both_phases(cli, made, codabench):
    export = "export codabench --task multilexnorm-2026 --dataset sample --out bundle.zip"
    assert "--start final=YYYY-MM-DD" in cli(export, status=2).err
    assert "is not what task.toml pins" in cli(export, "--start", "final=2999-01-01").err
    cli("submit --task multilexnorm-2026 --no-phase --pred", made("multilexnorm-2026", "mfr"))
    run = sharedtask.score("multilexnorm-2026", "submission.zip", dataset="sample")
    assert codabench("bundle.zip", "submission.zip", phase=1)["err"] == run.overall["err"]


def test_it_ranks_aer_upwards_carries_plugins_and_tells_nothing_of_the_gold(cli, shared, root, install, codabench):
    install(root / "examples/fmeasure")
    cli("data import --task wordalign --dataset wpt03", shared / "data/wpt-archives/English-French.test.tar.gz")
    export = "export codabench --task wordalign --dataset wpt03 --subset en-fr --out bundle.zip --format json"
    first = cli(export).json["competition"]["leaderboards"][0]["columns"][0]
    assert (first["key"], first["sorting"]) == ("aer", "asc")
    output = shared / "reference/wpt-outputs/padded-ids.wa"
    run = sharedtask.score("wordalign", output, dataset="wpt03", split="test")
    rows = [line.split()[:3] for line in output.read_text().splitlines()]
    gold = [line.split() for line in Path(run.data_dir, "en-fr/test.wa").read_text().splitlines()]
    shifted = [(n, int(i) - 1, int(j) - 1) for n, i, j, label in gold if label == "S" and min(int(i), int(j)) > 1]
    for name, links in (("good.zip", rows), ("shifted.zip", shifted)):
        with zipfile.ZipFile(name, "w") as archive:
            archive.writestr("any name.txt", "".join("{} {} {}\n".format(*link) for link in links))
    assert codabench("bundle.zip", "good.zip") == run.overall and "f_alpha_0.3" in run.overall
    refusal = codabench("bundle.zip", "shifted.zip")
    assert "look shifted" in refusal and not re.search(r"\d", refusal)


def test_a_phase_without_gold_cannot_be_exported(cli, course):
    cli("export data --task course --out copy")
    assert "lacks for de, en, es" in cli("export codabench --task copy --out bundle.zip", status=1).err
    assert not Path("bundle.zip").exists()


def test_codabenchs_defaults_do_not_override_the_phases_rules(cli, course):
    export = "export codabench --task course --format json --out"
    competition = cli(export, "plain").json["competition"]
    (phase,), (board,) = competition["phases"], competition["leaderboards"]
    assert (phase["max_submissions_per_day"], phase["hide_output"]) == (2, False)
    assert (board["submission_rule"], board["hidden"]) == ("Force_Last", False)
    rules = 'max_submissions = 7, select = "best", hide_scores = true'
    course.write_text(course.read_text().replace("max_submissions = 2", rules))
    competition = cli(export, "strict", "--split", "test").json["competition"]
    (phase,), (board,) = competition["phases"], competition["leaderboards"]
    assert (phase["max_submissions"], phase["max_submissions_per_day"], phase["hide_output"]) == (7, 7, True)
    assert (board["submission_rule"], board["hidden"]) == ("Force_Best", True)


def test_a_partial_submission_fails_even_where_each_subset_ranks(cli, made, codabench):
    cli("export codabench --task wordalign --dataset sample --out bundle.zip")
    cli("submit --task wordalign --no-phase --pred", made("wordalign", "diagonal", subsets="ro-en"))
    assert "found no predictions for en-fr, en-hi" in codabench("bundle.zip", "submission.zip")


def test_it_serves_a_stock_kind_with_rules_for_each_subset(cli, write, zipped, codabench):
    for subset, gold, predicted in (("a", "xxyy", "xyyy"), ("b", "xyyy", "xxxy"), ("c", "xxxy", "xxyx")):
        write(f"data/{subset}/text.txt", "one\ntwo\nthree\nfour\n")
        write(f"data/{subset}/labels.txt", "\n".join(gold))
        write(f"ours/{subset}.txt", "\n".join(predicted))
    write(
        "task.toml",
        """
        name = "stock"
        kind = "labels"
        subsets = ["a", "b", "c"]
        ranking.score = "macro_f1"
        groups.both = ["b", "c"]
        pooled = ["both"]
        per_subset.a.score = "accuracy"
        outside.human.label = "Human"
        datasets.own.path = "data"
        datasets.own.files = [{ split = "test", input = "{subset}/text.txt", gold = "{subset}/labels.txt" }]
        """,
    )
    cli("export codabench --task task.toml --out bundle.zip")
    scores = codabench("bundle.zip", shutil.make_archive("ours", "zip", "ours"))
    # Pooled, x has an F1 of 6/10 and y of 2/6.
    assert scores["score_a"] == 75 and scores["score_both"] == pytest.approx(140 / 3)
    assert scores["score"] == pytest.approx((75 + 140 / 3) / 2) and "human" not in scores


def test_the_image_has_what_the_metrics_require(cli, root, write, tmp_path):
    for name in ("sources/generaltest2022.en-de.src.en", "references/generaltest2022.en-de.ref.A.de"):
        write(f"data/{name}", "ein Satz\n")
    cli("export codabench --data data --out bundle --task", root / "examples/wmt22")
    assert f"sacrebleu=={metadata.version('sacrebleu')}" in (tmp_path / "bundle/Dockerfile").read_text()
