"""The 2026 edition: its reference scores, its record files and its submission."""

import csv
import json
import shutil
import zipfile
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sharedtask
from sharedtask_lexnorm import record_files

TASK = "--task multilexnorm-2026"
RECORDS = [
    {"raw": ["u", "r", "gr8"], "norm": ["you", "are", "great"], "lang": "en"},
    {"raw": ["head", "ache", "ima"], "norm": ["headache", "", "i'm going to"], "lang": "en"},
    {"raw": ["ko", "biết"], "norm": ["không", "biết"], "lang": "vi"},
]


def predicted(records=RECORDS):
    return [record | {"norm": [""] * len(record["raw"]), "pred": record["norm"]} for record in records]


@pytest.fixture
def gold(write):
    return write("test.json", json.dumps(RECORDS))


def test_all_17_reference_rows_match_and_both_halves_weigh_the_same(cli, shared):
    cli(f"data import {TASK}", shared / "data/multilexnorm", shared / "data/multilexnorm-2026")
    run = cli(f"run {TASK} --system mfr --no-log --format json").json
    with (shared / "reference/multilexnorm-mfr.tsv").open() as file:
        rows = {row["language"]: row for row in csv.DictReader(file, delimiter="\t")}
    assert run["complete"] and len(rows) == 17 and set(run["subsets"]) == set(rows)
    for language, row in rows.items():
        assert run["results"][language]["protocol"] == row["protocol"]
        for score in ("lai", "accuracy", "err"):
            assert run["subsets"][language][score] == pytest.approx(float(row[score]), abs=0.0051)
    errs = [float(row["err"]) for row in rows.values()]
    assert run["overall"]["err"] == pytest.approx(sum(errs[:12]) / 24 + sum(errs[12:]) / 10, abs=0.01)


@pytest.mark.slow
def test_the_final_phase_takes_the_organizers_text_and_no_other(cli, shared, tmp_path):
    example = shared / "reference/multilexnorm-2026-submission.zip"
    imported = cli(f"data import {TASK}", shared / "data/multilexnorm", shared / "data/multilexnorm-2026")
    assert "differs from the official ko test text" in imported.err
    cli(f"run {TASK} --system lai --split test --no-log --jobs 1 --out old")
    refusal = cli(f"submit {TASK} --pred old", status=1).err
    assert "ko (377 sentences)" in refusal and "5,972 sentences, not 12,119" in refusal
    assert "record 6,584" in cli(f"validate {TASK} --pred", example, status=1).err

    cli(f"data import {TASK} --replace", example)
    assert cli(f"validate {TASK} --format json --pred", example).json["complete"]
    assert cli(f"submit {TASK} --system theirs --format json --pred", example).json["phase"] == "final"
    with zipfile.ZipFile(tmp_path / "submission.zip") as ours, zipfile.ZipFile(example) as theirs:
        assert ours.namelist() == ["predictions.json"]
        records = json.loads(theirs.read("predictions.json"))
        trimmed = [record | {"pred": [token.strip(" ") for token in record["pred"]]} for record in records]
        assert json.loads(ours.read("predictions.json")) == trimmed


def test_an_edition_needs_only_its_task_toml_and_a_data_folder(cli, root, tmp_path):
    shutil.copytree(root / "tasks/multilexnorm-2026", tmp_path / "mine")
    file = tmp_path / "mine/task.toml"
    file.write_text(file.read_text().replace("multilexnorm-2026", "mine").replace("new = 0.5", "new = 1.5"))
    run = cli("run --task mine --system mfr --no-log --jobs 1 --format json").json
    err = {language: scores["err"] for language, scores in run["subsets"].items()}
    assert run["overall"]["err"] == pytest.approx((err["en"] + err["nl"]) / 8 + (err["id"] + err["vi"]) * 3 / 8)


SAVED_AS = {
    "plain": json.dumps(predicted()).encode(),
    "bom and crlf": json.dumps(predicted(), indent=2, ensure_ascii=False).replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": json.dumps(predicted(), ensure_ascii=False).encode("utf-16"),
    "json lines": "\n\n".join(map(json.dumps, predicted())).encode(),
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_predictions_score_the_same_however_they_were_saved(cli, gold, tmp_path, content):
    with zipfile.ZipFile(tmp_path / "team.zip", "w") as zipped:
        zipped.writestr("team/predictions.json", content)
        zipped.writestr("__MACOSX/team/._predictions.json", b"\0\5\26\7")
        zipped.writestr("team/.DS_Store", b"\0")
    run = cli(f"score {TASK} --pred team.zip --format json --gold", gold).json
    assert {language: scores["err"] for language, scores in run["subsets"].items()} == {"en": 100, "vi": 100}
    assert (run["split"], run["complete"]) == ("test", False)


def test_gold_inside_a_submission_is_not_believed(cli, gold, write):
    file = write(
        "any.json", json.dumps([record | {"norm": record["raw"], "pred": record["raw"]} for record in RECORDS])
    )
    assert cli(f"score {TASK} --format json --gold", gold, "--pred", file).json["overall"]["err"] == 0


def changed(index, **fields):
    return json.dumps([record | fields if n == index else record for n, record in enumerate(predicted())])


FAULTS = {
    'record 2: "pred" has 1 tokens, and "raw" 3': changed(1, pred=["a"]),
    'record 3: expected a list of strings as "pred"': changed(2, pred=["a", None]),
    'record 1: expected a list of strings as "pred", found nothing': json.dumps(RECORDS),
    'record 2: expected "ache ima" in en sentence 2, found "Ache ima"': changed(1, raw=["head", "Ache", "ima"]),
    "holds a tab or a line break": changed(0, pred=["a\tb", "r", "x"]),
    "\\ud800": changed(0, pred=["\ud800", "r", "x"]),
    '"pred" is empty throughout vi': changed(2, pred=["", ""]),
    "It has 1 en sentences, and the data 2": json.dumps(predicted()[::2]),
    "record 2 comes too late": json.dumps(predicted()[2:] + predicted()[:2]),
    'some records have a "lang"': changed(1, lang=""),
    "record 1 is": "[1, 2]",
    "holds no records": "[]",
    "predictions.json:1: this is not JSON": str(predicted()),
    "Was it cut short?": json.dumps(predicted())[:-1],
    "nested more than 16 deep": "[" * 200_000,
    "thousands of digits": "9" * 10_000,
}


@pytest.mark.parametrize(("message", "content"), FAULTS.items(), ids=FAULTS)
def test_a_faulty_submission_is_refused_with_its_cause(cli, gold, write, message, content):
    file = write("predictions.json", content.encode())
    assert message in cli(f"score {TASK} --gold", gold, "--pred", file, status=1).err


JSON = st.recursive(
    st.none() | st.floats() | st.text(max_size=3), lambda inner: st.lists(inner, max_size=3), max_leaves=4
)


@given(st.integers(0, 2), st.sampled_from(["raw", "norm", "pred", "lang"]), JSON, st.booleans())
def test_any_value_in_a_record_gives_scores_or_a_message(gold, write, index, key, value, as_gold):
    file = write("predictions.json", changed(index, **{key: value}))
    with suppress(sharedtask.SharedTaskError):
        run = sharedtask.score("multilexnorm-2026", file, gold=file if as_gold else gold)
        assert run.subsets


def test_a_long_line_is_read_and_a_huge_file_is_not(cli, gold, write, monkeypatch):
    monkeypatch.setattr("sharedtask.text.text_file.MAX_LINE_CHARACTERS", 10)
    file = write("predictions.json", json.dumps(predicted()))
    cli(f"score {TASK} --gold", gold, "--pred", file)
    with file.open("ab") as stream:
        stream.truncate(record_files.MAX_BYTES + 1)
    assert "at most 128 MiB" in cli(f"score {TASK} --gold", gold, "--pred", file, status=1).err


def test_a_hugging_face_download_is_imported_with_its_shards_and_splits(cli, write, tmp_path):
    write("dev-pub/dataset_info.json", json.dumps({"features": {"raw": {"dtype": "string"}}}))
    write("dev-pub/data/validation.jsonl", "\n".join(map(json.dumps, RECORDS)).encode("utf-16"))
    shards = {"train-00000-of-00002": RECORDS[:1], "train-00001-of-00002": RECORDS[1:], "test": predicted()}
    for name, records in shards.items():
        pq.write_table(pa.Table.from_pylist(records), tmp_path / f"dev-pub/data/{name}.parquet")
    imported = cli(f"data import {TASK} --dataset development dev-pub --format json").json
    parts = {(part["subset"], part["split"]): (part["sentences"], part["gold"]) for part in imported["parts"]}
    sizes = {"en": 2, "vi": 1}
    assert parts == {(code, split): (n, split != "test") for code, n in sizes.items() for split in sharedtask.SPLITS}
    with open(f"{imported['folder']}/en/train.norm") as file:  # noqa: PTH123
        assert file.read() == "u\tyou\nr\tare\ngr8\tgreat\n\nhead\theadache\nache\t\nima\ti'm going to\n\n"


def test_damaged_or_swollen_parquet_is_refused(cli, write, tmp_path, monkeypatch):
    write("train.parquet", "version https://git-lfs.github.com/spec/v1\n")
    assert "cannot read it as Parquet" in cli(f"data import {TASK} train.parquet", status=1).err
    pq.write_table(pa.Table.from_pylist(RECORDS * 5000), tmp_path / "train.parquet")
    monkeypatch.setattr(record_files, "MAX_BYTES", 100_000)
    assert "unpacks to more than" in cli(f"data import {TASK} train.parquet", status=1).err


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('[phases.a]\nstart = "soon"', "dates without quotes"),
        ('[phases.a]\nsplit = "train"', "phases[...].split"),
        ('subsets = ["en"]\n[phases.a.inputs]\nxx = "0123456789"', "pins xx"),
        ('[submission]\nfolder = "../up"', "cannot name a submission folder"),
    ],
)
def test_a_faulty_phase_points_to_the_manual(cli, write, table, message):
    write("task.toml", f'name = "mine"\nextends = "multilexnorm"\n{table}')
    refusal = cli("data list --task task.toml", status=1).err
    assert message in refusal and "docs/tasks.md" in refusal
