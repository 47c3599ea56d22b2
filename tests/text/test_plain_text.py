"""`predict` takes no table for plain text."""

import io
import sys
from pathlib import Path

import pytest

import sharedtask
from sharedtask import InputError, TextFile

TASKS = {"multilexnorm": ("u r ok , m8", "it is 1,000"), "wordalign": ("a , b ||| x , y", "1,000 c ||| z")}
TABLES = {
    "csv": 'id,text\n1,"{0}"\n2,"{1}"\n',
    "csv without a header": 'a7,"{0}"\nb9,"{1}"\n',
    "csv without quotes": "1,{0}\n2,{1}\n",
    "csv with the text first": '"{0}",yes\n"{1}",no\n',
    "csv of one column": 'text\n"{0}"\n"{1}"\n',
    "csv of a data frame": ',text\n0,"{0}"\n1,"{1}"\n',
    "semicolons": "n;body\n1;{0}\n2;{1}\n",
    "tsv": "1\t{0}\n2\t{1}\n",
    "tsv of three columns": "{0}\tyes\t3\n{1}\tno\t4\n",
    "json lines": '{{"text": "{0}"}}\n{{"text": "{1}"}}\n',
    "one line of json": '{{"text":"{0}"}}',
    "json list": '[\n  "{0}",\n  "{1}"\n]\n',
}


def read(task, path, **options):
    batches = sharedtask.get_task(task, options).read_text([TextFile(path)], streaming=False)
    return [sentence for batch in batches for sentence in batch.inputs]


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("table", TABLES)
def test_a_table_is_refused_by_content_from_a_file_or_a_pipe(write, monkeypatch, task, table):
    path = write("input.txt", TABLES[table].format(*TASKS[task]))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    for source in (path, Path("-")):
        with pytest.raises(InputError, match=r"looks like (CSV|TSV|JSON).*\n.*--option input=plain"):
            read(task, source)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("name", ["a.csv", "a.JSONL"])
def test_a_table_is_refused_by_name_until_the_option_settles_it(write, task, name):
    path = write(name, "\n".join(TASKS[task]))
    with pytest.raises(InputError, match="--option input=plain"):
        read(task, path)
    assert read(task, path, input="plain") == read(task, write("a.txt", path.read_bytes()))


@pytest.mark.parametrize(
    "text",
    [
        "well, ok\nno, thanks\n",
        "a , b\nc , d\n",
        "1,000 cats\n2,500 dogs\n",
        "hi,there\n",
        "text, please\n",
        '" hi "\n" bye "\n',
        "{ a } b\n[ c ]\n",
        "ok ;)\nno ;(\n",
        "a\t\nb\t\nc d\ne\nf\n",
    ],
)
def test_prose_is_no_table(write, text):
    assert read("multilexnorm", write("a.tsv", text), tokenized=True) == [line.split() for line in text.splitlines()]


def test_tabs_that_belong_to_the_tasks_formats_are_no_table(write):
    assert read("multilexnorm", write("a", "u\tyou\t0.9\ngr8\tgreat\t1.000\n")) == [["u", "gr8"]]
    assert read("wordalign", write("b", "a b\t|||\tx\n")) == [(["a", "b"], ["x"])]
