import shutil
import tomllib
import zipfile

import pytest

import sharedtask


def names(archive):
    with zipfile.ZipFile(archive) as zipped:
        return zipped.namelist()


def test_runs_on_disjoint_subsets_become_one_archive_that_scores_the_same(cli, course, made, tmp_path):
    parts = [made("multilexnorm", "mfr", subsets=subsets) for subsets in ("de,en", "es")]
    assert "these lack es" in cli("submit --task course --pred", parts[0], status=1).err
    assert not (tmp_path / "submission.zip").exists()
    declared = ["--source", "https://me:hunter2@example.org/x", "--resource", 'a "word" list', "--summary", "Counts."]
    result = cli("submit --task course --out team.zip --pred", parts[0], "--pred", parts[1], *declared)
    assert "allows 2 submissions" in result.err
    assert names(tmp_path / "team.zip") == [f"intrinsic_evaluation/{s}/test.norm.pred" for s in ("de", "en", "es")]
    assert tomllib.loads((tmp_path / "team.system.toml").read_text()) == {
        "format": 1,
        "name": "mfr",
        "summary": "Counts.",
        "task": "course",
        "phase": "final",
        "track": "open",
        "resources": ['a "word" list'],
        "licence": "MIT",
        "source": "https://me:[hidden]@example.org/x",
        "params": {},
    }
    scored = cli("score --task course --pred team.zip --format json").json
    assert scored["subsets"] == sharedtask.score("course", parts).subsets
    assert scored["complete"] and scored["resources"] == ['a "word" list']


def test_what_the_platform_would_reject_is_refused(cli, course, made):
    dev, test = made("multilexnorm", "mfr", split="dev"), made("multilexnorm", "mfr")
    assert "it takes test predictions" in cli("submit --task course --pred", dev, status=1).err
    assert "its test text is not that of de" in cli("submit --task multilexnorm --pred", test, status=1).err
    assert "A rehearsal" in cli("submit --task multilexnorm --no-phase --pred", test).err
    assert "unknown phase" in cli("submit --task course --phase finale --pred", test, status=2).err
    twice = cli("submit --task course --pred", test, "--pred", made("multilexnorm", "mfr", subsets="es"), status=1)
    assert "both predictions for es" in twice.err


def test_a_phase_without_pins_compares_with_its_dataset(cli, course, made, tmp_path):
    file = tmp_path / "course/data/en/test.norm"
    file.write_text("one\tone\n\n" + file.read_text())
    assert "not that of en" in cli("submit --task course --pred", made("multilexnorm", "mfr"), status=1).err


def test_printed_pins_are_what_a_phase_takes(cli, made, write):
    pins = cli("data pins --task wordalign --dataset sample").out
    write("task.toml", f'name = "again"\nextends = "wordalign"\n[phases.only.inputs]\n{pins}')
    result = cli("submit --task task.toml --format json --pred", made("wordalign", "diagonal", subsets="ro-en"))
    assert (result.json["phase"], result.json["subsets"]) == ("only", {"ro-en": 4})
    assert "does not pin" not in result.err


def test_declared_resources_keep_a_submission_out_of_the_limited_track(cli, made):
    submit = "submit --task wordalign --no-phase --format json --resource mBERT --pred"
    run = made("wordalign", "diagonal")
    assert "allows no outside resources" in cli(submit, run, "--track", "limited", status=1).err
    assert cli(submit, run).json["track"] == "unlimited"
    score = "score --task wordalign --dataset sample --pred submission.zip --format json"
    assert cli(score).json["track"] == "unlimited"
    cli(score, "--track", "limited", status=1)


def test_only_an_earlier_submission_is_replaced(cli, course, made, write, tmp_path):
    run = made("multilexnorm", "mfr")
    for name in ("thesis.zip", "notes.txt"):
        write(name, "mine")
        cli("submit --task course --out", name, "--pred", run, status=2)
        assert (tmp_path / name).read_text() == "mine"
    cli("submit --task course --out", run / "a.zip", "--pred", run, status=2)
    cli("submit --task course --out folder --pred", run)
    first = (tmp_path / "folder/submission.zip").read_bytes()
    cli("submit --task course --out folder --pred", run)
    assert (tmp_path / "folder/submission.zip").read_bytes() == first


def test_a_logged_run_is_found_by_name_even_if_its_folder_is_gone(cli, course, store, tmp_path):
    cli("export data --task course --out copy")
    run = cli("run --task copy --system mfr --split test --jobs 1 --format json").json
    assert run["subsets"] == {}
    shutil.rmtree(run["run_dir"])
    assert "unknown system with a logged test run" in cli("submit --task copy --run lai", status=2).err
    cli("submit --task copy --run mfr")
    assert cli("score --task course --pred submission.zip --format json").json["overall"]["err"] > 0


def test_plain_files_need_a_name(course, made, tmp_path):
    shutil.copytree(made("multilexnorm", "mfr"), tmp_path / "out", ignore=shutil.ignore_patterns("*.json"))
    with pytest.raises(sharedtask.UsageError, match="--system"):
        sharedtask.submit(course, tmp_path / "out", tmp_path / "a.zip")
    assert sharedtask.submit(course, tmp_path / "out", tmp_path / "a.zip", system="ours").description.name == "ours"
