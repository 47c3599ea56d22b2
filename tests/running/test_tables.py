"""`predict --column`, and compressed files."""

import bz2
import csv
import gzip
import io
import json
import lzma
import sys
import tarfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from xopen import xopen

import sharedtask
from sharedtask import InputError, TextFile
from sharedtask.data.archives import gather
from sharedtask.text import text_file
from sharedtask.text.table_files import read_rows

PREDICT = "predict --model model --column text --input"


@pytest.fixture(autouse=True)
def model(tmp_path):
    examples = [(["u", "r", "rt"], ["you", "are", ""])]
    sharedtask.train("multilexnorm", "mfr", examples=examples, subsets="en").save(tmp_path / "model")


@pytest.mark.parametrize(
    ("name", "table", "expected"),
    [
        (
            "a.csv",
            '\ufeff\r\nid,text,note\r\n"007","u, r\r\nok",1.50\r\n\r\n2,,"a\r\nb"\r\n3,"say ""u""",\r\n',
            'id,text,note,normalized\n"007","u, r\r\nok",1.50,"you, are\r\nok"\n2,,"a\r\nb",\n'
            '3,"say ""u""",,"say ""you"""\n',
        ),
        ("a.csv", "n; text\n1,5;u, r\n", "n; text;normalized\n1,5;u, r;you, are\n"),
        ("a.csv", "text\nu\n\nr", "text,normalized\nu,you\n,\nr,are\n"),
        ("a.csv", "id,text\n", "id,text,normalized\n"),
        (
            "a.tsv",
            'id\ttext\n1\t"u said\n2\tr "u"\n3\t"u" r\n',
            'id\ttext\tnormalized\n1\t"u said\t"you said\n2\tr "u"\tare "you"\n3\t"u" r\t"you" are\n',
        ),
        (
            "a.tsv",
            'id\ttext\n1\t"u\nr"\n2\t"""u"""\n',
            'id\ttext\tnormalized\n1\t"u\nr"\t"you\nare"\n2\t"""u"""\t"""you"""\n',
        ),
        (
            "a.jsonl",
            '{"id": 1e400, "text": "u\\nr"}\r\n\n{"text": null}\n{}\n{"text":"u \\ud83d"}',
            '{"id": 1e400, "text": "u\\nr", "normalized": "you\\nare"}\n{"text": null, "normalized": null}\n'
            '{"normalized": null}\n{"text":"u \\ud83d", "normalized": "you \ufffd"}\n',
        ),
    ],
)
@pytest.mark.parametrize("block", [7, 2**21])
def test_a_row_keeps_its_text_and_gains_the_result(cli, write, tmp_path, monkeypatch, name, table, expected, block):
    monkeypatch.setattr(text_file, "BLOCK_BYTES", block)
    cli(PREDICT, write(name, table.encode()), "--out", "out")
    assert (tmp_path / "out").read_bytes().decode() == expected
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(table.encode())))
    sharedtask.predict(None, "-", piped := io.BytesIO(), model="model", column="text")
    assert piped.getvalue().decode() == expected


@given(
    st.lists(st.tuples(*[st.text('a ,;"\t\n\r\\é', max_size=6)] * 2), max_size=6),
    st.sampled_from(",;\t"),
    st.integers(1, 40),
)
def test_what_a_csv_writer_wrote_reads_back_whatever_the_blocks(tmp_path, monkeypatch, rows, delimiter, block):
    monkeypatch.setattr(text_file, "BLOCK_BYTES", block)
    with (path := tmp_path / "table").open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, delimiter=delimiter).writerows([("n", "other", "text"), *(("1", *row) for row in rows)])
    out = io.BytesIO()
    for part in read_rows(TextFile(path), ["text"]):
        part.write(out, {"copy": part.cells[0]})
    written = list(csv.reader(io.StringIO(out.getvalue().decode(), newline=""), delimiter=delimiter))
    assert written == [["n", "other", "text", "copy"], *(["1", other, text, text] for other, text in rows)]


def test_a_result_never_becomes_a_formula(write):
    out = io.BytesIO()
    [rows] = read_rows(TextFile(write("a.csv", "text\nrt =cmd()\n@ann hi!\nbad\n")), ["text"])
    rows.write(out, {"result": ["=cmd()", "@ann hi!", "-0.5"]})
    assert out.getvalue() == b"text,result\nrt =cmd(),'=cmd()\n@ann hi!,@ann hi!\nbad,-0.5\n"


@pytest.mark.parametrize(
    ("name", "table", "status", "message"),
    [
        ("a.csv", "id,Text\n1,u\n", 2, 'Did you mean "Text"'),
        ("a.csv", "id,text\n1,u\n2,u, r\n", 1, "a.csv:3: this row has 3 cells"),
        ("a.csv", 'id,text\n1,"u\n2,r\n', 1, "a.csv:2: a quotation mark in this row is not closed"),
        ("a.csv", "text,text\nu,r\n", 1, "several columns"),
        ("a.csv", "text,normalized\nu,r\n", 1, "--result-column"),
        ("a.csv", "", 1, "it is empty"),
        ("a.jsonl", '{"text": "u"}\n{"text": ["u"]}\n', 1, "a.jsonl:2:"),
        ("a.jsonl", '{"text": "u"}\n{"text": \n', 1, "a.jsonl:2: this line is not JSON"),
        ("a.json", '[{"text": "u"}]', 1, "jq -c"),
        ("a.parquet", "text\nu\n", 1, "cannot read it as Parquet"),
        ("a.csv.gz", "text\nu\n", 1, "cannot unpack it"),
    ],
)
def test_a_bad_table_is_explained_and_leaves_no_output(cli, write, tmp_path, name, table, status, message):
    assert message in " ".join(cli(PREDICT, write(name, table), "--out", "out", status=status).err.split())
    assert not (tmp_path / "out").exists()


def test_columns_by_number_another_name_and_another_format(cli, write):
    numbered = "predict --model model --column 2 --input", write("a.tsv", "2\tu\n3\tr\n")
    assert cli(*numbered, "--no-header").out == "2\tu\tyou\n3\tr\tare\n"
    table = write("a.csv", "text,normalized\nu,x\n")
    assert cli(PREDICT, table, "--result-column", "mine").out == "text,normalized,mine\nu,x,you\n"
    assert "input's format" in cli(PREDICT, table, "--out", "a.jsonl", status=2).err


@pytest.mark.parametrize(
    ("row", "added"),
    [
        ("7;u", ";you"),
        ("1;c u, ok", ";c you, ok"),
        ("1;u,r", ";you,are"),
        ("ann;u, ok", ";you, ok"),
        ("1|u; ok", "|you; ok"),
        ("1,u;r", ",you;are"),
        ("ann,u ;)", ",you ;)"),
    ],
)
def test_the_delimiter_needs_no_header(cli, write, row, added):
    assert cli("predict --model model --column 2 --no-header --input", write("a.csv", row)).out == f"{row}{added}\n"


def test_utf16_without_a_byte_order_mark_names_the_remedy(tmp_path):
    (tmp_path / "a.csv").write_bytes("text\nu\n".encode("utf-16-le"))
    with pytest.raises(InputError, match="--encoding utf-16-le"):
        TextFile(tmp_path / "a.csv", "utf-16").read()


def test_parquet_keeps_its_types_and_nulls(cli, tmp_path):
    table = pa.table({"id": pa.array([1, None, 3], pa.int8()), "text": [None, "u\nr", ""], "tags": [["a"], [], None]})
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=1)
    cli(PREDICT, "a.parquet", "--out", "b.parquet")
    assert pq.read_table(tmp_path / "b.parquet") == table.append_column("normalized", [[None, "you\nare", ""]])
    assert "holds int8" in cli("predict --model model --column id --input a.parquet --out c.parquet", status=1).err


def test_two_columns_serve_alignment(cli, write):
    table = write("pairs.jsonl", '{"de": "a b", "en": "y x"}\n{"de": "a", "en": "x"}\n{"de": "b", "en": "y"}\n')
    cli("train --task wordalign --system dice --out de-en --column de,en --input", table)
    for how in (["--model", "de-en"], ["--task", "wordalign", "--system", "dice"]):
        lines = cli("predict --column de --column en --input", table, *how).out.splitlines()
        assert [list(json.loads(line).values())[2] for line in lines] == ["0-1 1-0", "0-0", "0-0"]
    assert "source, target" in cli("predict --model de-en --column de --input", table, status=2).err


@pytest.mark.parametrize("suffix", ["gz", "zst", "bz2", "xz"])
def test_compression_goes_by_suffix(cli, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(text_file, "BLOCK_BYTES", 50)
    with xopen(path := tmp_path / f"in.txt.{suffix}", "wt", threads=0) as stream:
        stream.write("u r\n" * 40)
    cli("predict --model model --input", path, "--out", f"out.{suffix}")
    opener = {"gz": gzip.open, "bz2": bz2.open, "xz": lzma.open}.get(suffix, pa.input_stream)
    with opener(f"out.{suffix}") as stream:
        assert stream.read() == b"you are\n" * 40
    with xopen(f"pack.tar.{suffix}", "wb", threads=0) as stream, tarfile.open(fileobj=stream, mode="w|") as tar:
        tar.add(path, path.name)
    assert [file.read() for file in gather(TextFile(tmp_path / f"pack.tar.{suffix}"), tmp_path)] == ["u r\n" * 40]

    monkeypatch.setattr(text_file, "BLOCK_BYTES", 2**21)
    monkeypatch.setattr(text_file, "MAX_FILE_BYTES", 20_000)
    with xopen(path, "wt", threads=0) as stream:
        stream.write("u r\n" * 6_000)
    assert cli("predict --model model --input", path).out == "you are\n" * 6_000
    (tmp_path / "large.txt").write_text("u r\n" * 6_000)
    assert cli("predict --model model --input large.txt").out == "you are\n" * 6_000
    with pytest.raises(InputError, match="passes the limit"):
        TextFile(path).read()

    packed = path.read_bytes()
    for damaged in (packed[:-6], packed[:12] + bytes(byte ^ 0xFF for byte in packed[12:])):
        path.write_bytes(damaged)
        assert "cannot unpack" in cli("predict --model model --input", path, status=1).err
