"""Coverage-guided fuzzing of our own parsers: `make fuzz`. Any file must be read, or refused with a message.

What is read must also survive being written and read again.
"""

import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

PACKAGES = ["sharedtask", "sharedtask_kinds", "sharedtask_lexnorm", "sharedtask_wordalign"]
with atheris.instrument_imports(include=PACKAGES):
    import sharedtask
    from sharedtask import SharedTaskError, Split, TextFile
    from sharedtask_wordalign.examples import ParallelText
    from sharedtask_wordalign.importing import read_table

    LEXNORM, ALIGN = sharedtask.get_task("multilexnorm-2026"), sharedtask.get_task("wordalign")

SCRATCH = tempfile.TemporaryDirectory(prefix="fuzz-")
FOLDER = Path(SCRATCH.name)
TEXT = ParallelText.of([(["a", "b", "c"], ["x", "y"]), (["d"], ["z", "w"])])
RAW = sharedtask.Sentences.of([["u", "r"], ["ok"]])


def norm(file):
    examples = LEXNORM.read(file)
    LEXNORM.write(FOLDER / "again", examples)
    again = LEXNORM.read(TextFile(FOLDER / "again"))
    assert (list(again.inputs), list(again.gold or ())) == (list(examples.inputs), list(examples.gold or ()))
    predictions = LEXNORM.read_predictions(file, Split(RAW))
    assert list(map(len, predictions)) == [2, 1]


def links(file):
    ALIGN.read_files(file, [])
    found = ALIGN.read_predictions(file, Split(TEXT))
    ALIGN.write_predictions(FOLDER / "again", TEXT, ALIGN.collect(found, TEXT))
    assert list(ALIGN.read_own_predictions(TextFile(FOLDER / "again"), Split(TEXT))) == list(found)


def sentences(*files):
    text = ALIGN.read_files(None, files).inputs
    ALIGN.write_split(FOLDER, "dev", Split(text))
    assert ALIGN.read_split(FOLDER, "dev").inputs.digest() == text.digest()


def records(file):
    for found in LEXNORM.recognize([TextFile(file.path.replace(FOLDER / "dev.json"))]):
        found.read()


def stock(kind, name, seed, options="{}"):
    """A stock kind's readers: of data in a file with this name, and of predictions for the seed's items."""
    (FOLDER / "task.toml").write_text(f'name = "t"\nkind = "{kind}"\nranking.score = "x"\noptions = {options}')
    task = sharedtask.get_task(FOLDER / "task.toml")
    (FOLDER / name).write_text(seed)
    expected = task.read_files(TextFile(FOLDER / name), [])

    def read(file):
        named = TextFile(Path(shutil.copyfile(file.path, FOLDER / name)))
        with suppress(SharedTaskError):
            examples = task.read_files(named, [])
            task.write(own := FOLDER / f"again{task.suffix}", examples)
            again = must_succeed(task.read, TextFile(own))
            assert again.inputs.digest() == examples.inputs.digest()
            assert list(again.gold or ()) == list(examples.gold or ())
        for each in (file, named):
            with suppress(SharedTaskError):
                found = task.checked_predictions(each, expected)
                task.write_predictions(FOLDER / "again.pred", expected.inputs, found)
                again = must_succeed(task.read_own_predictions, TextFile(FOLDER / "again.pred"), expected)
                assert list(again) == list(found)

    return read, seed


def must_succeed(read, *arguments):
    try:
        return read(*arguments)
    except SharedTaskError as error:
        raise AssertionError(f"what was written cannot be read: {error}") from error


READERS = [
    stock("labels", "a.tsv", "id\ttext\tlabel\n1\ta b\tx\n2\tc\ty\n"),
    stock("labels", "a.jsonl", '{"text": "a", "label": ["x", "y"]}\n{"text": "b", "label": []}\n', "{multiple = true}"),
    stock("numbers", "a.csv", 'id,text,score\n1,"a, ""b""",0.5\n2,c,-1e3\n'),
    stock("texts", "a.txt", "a b\n\nc\n"),
    stock("texts", "a.json", '[{"id": 1, "source": "a", "references": ["b", "c\\nd"]}]'),
    stock("tags", "a.conll", "-DOCSTART- -X- O\n\na N B-x\nb N I-x\n\nc V O\n"),
    stock("tags", "a.tsv", "# id 1\na b\tB-x\n\nc\tO\n"),
    stock("tags", "a.jsonl", '{"tokens": ["a", "b"], "tags": [0, "N"]}\n', "{spans = false}"),
    (norm, "u\tyou\nr\t\n\nok\tok\t0.5\n"),
    (links, "1 1 1 S 0.5\n1 0 2 P\n0002 1 2\n"),
    (links, "0-0 1p1\n0?1\n"),
    (sentences, "a b ||| x y\n\nc ||| z\n"),
    (lambda file: sentences(file, file), "<s snum=0001> a b </s>\n<s snum=7> c </s>\n"),
    (lambda file: read_table(file, None), "a b\tx y\t0-0 1-1\n"),
    (lambda file: [batch.inputs for batch in LEXNORM.read_text([file], streaming=True)], "u r\n\nok\n"),
    (records, '[{"raw": ["u", "r"], "norm": ["you", ""], "lang": "en"}]'),
    (lambda file: sharedtask.get_task(file.path), 'name = "x"\nextends = "multilexnorm"\ngroups.a = ["en"]\n'),
]


def try_one(data):
    (FOLDER / "input").write_bytes(data[1:])
    try:
        READERS[data[0] % len(READERS) if data else 0][0](TextFile(FOLDER / "input"))
    except SharedTaskError as error:
        assert str(error)


if __name__ == "__main__":
    corpus = FOLDER / "corpus"
    corpus.mkdir()
    for number, (_, seed) in enumerate(READERS):
        (corpus / str(number)).write_bytes(bytes([number]) + seed.encode())
    atheris.Setup([sys.argv[0], "-max_len=256", "-seed=1", "-timeout=20", *sys.argv[1:], str(corpus)], try_one)
    atheris.Fuzz()
