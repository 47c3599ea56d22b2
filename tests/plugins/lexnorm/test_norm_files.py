import csv
import io

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import sharedtask
from sharedtask import InputError, Sentences, Split, TextFile

GOLD = 'if\tIf\nhead\theadache\nache\t\ntomorro\ttomorrow\nima\ti\'m going to\n\n"\t"\ncafe\tcafé\n,\t,\n\n'
SCORE = "score --task multilexnorm --format json --gold"


def spreadsheet(text, quoting):
    out = io.StringIO()
    csv.writer(out, delimiter="\t", quoting=quoting).writerows(
        [*line.split("\t"), ""][:2] for line in text.splitlines()
    )
    return out.getvalue().encode()


SAVED = {
    "crlf": GOLD.replace("\n", "\r\n").encode(),
    "doubled cr": GOLD.replace("\n", "\r\r\n").encode(),
    "bom": GOLD.encode("utf-8-sig"),
    "joined with cat": b"".join(f"{part}\n\n".encode("utf-8-sig") for part in GOLD.strip().split("\n\n")),
    "powershell": GOLD.replace("\n", "\r\n").encode("utf-16"),
    "blank lines": ("\n\n" + GOLD.replace("\n\n", "\n \n\n\t\n")).encode(),
    "trailing spaces": GOLD.replace("\n", "  \n").encode(),
    "trailing tabs": GOLD.replace("\n", "\t\n").encode(),
    "stripped lines": GOLD.replace("\t\n", "\n").strip().encode(),
    "header": f"Raw\tNormalized\n{GOLD}".encode(),
    "spreadsheet": spreadsheet(GOLD, csv.QUOTE_MINIMAL),
    "spreadsheet quoting all": spreadsheet(GOLD, csv.QUOTE_ALL),
}


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them_give_the_clean_result(cli, write, form):
    clean, saved = write("clean", GOLD), write("saved", SAVED[form])
    expected = cli(SCORE, clean, "--pred", clean).json
    for gold, pred in ((clean, saved), (saved, clean)):
        result = cli(SCORE, gold, "--pred", pred).json
        assert (result["overall"], result["signature"]) == (expected["overall"], expected["signature"])


def test_another_encoding_is_named_with_its_line_and_read_on_request(cli, write):
    file = write("gold", GOLD.encode("cp1252"))
    assert "gold:8: this is not UTF-8 text" in cli(SCORE, file, "--pred", file, status=1).err
    assert cli(SCORE, file, "--pred", file, "--encoding", "cp1252").json["overall"]["err"] == 100


def test_a_sentence_of_the_wrong_length_names_file_line_and_tokens(cli, write):
    error = cli(SCORE, write("gold", GOLD), "--pred", write("pred", GOLD.replace("ache\t\n", "")), status=1).err
    assert 'pred:3: expected the token "ache", found "tomorro".' in error
    assert "starting at line 1 has 4 tokens, not 5. For a merged word keep its line" in error


@pytest.mark.parametrize(
    ("pred", "message"),
    [
        (GOLD.replace("cafe\t", "Cafe\t"), 'pred:8: expected the token "cafe", found "Cafe"'),
        (GOLD.replace("\n\n", "\n"), "pred:6: expected the end of the sentence"),
        (GOLD.replace("ima\t", "\nima\t"), 'pred:5: expected the token "ima", found the end'),
        (GOLD.split("\n\n")[0], "has 1 sentences, not 2"),
        (GOLD * 2, "pred:11: the file has 4 sentences, not 2"),
        ("other\tother\ntext\ttext\n", "another subset or split"),
        ("".join(line.partition("\t")[0] + "\n" for line in GOLD.splitlines()), "unlabelled"),
        (GOLD.replace("\t", "    "), "pred:1: no tab in"),
        (GOLD.replace("\t", ";"), "pred:1: no tab in"),
        (GOLD.replace("i'm going", "i'm\tgoing"), "pred:5: a third column"),
        (GOLD.replace("head\t", "\t"), "pred:2: column 1 is empty"),
        (GOLD.replace("\n", "\r"), "CR alone"),
        ("", "holds no tokens"),
    ],
)
def test_bad_predictions_are_refused_with_the_cause(cli, write, pred, message):
    assert message in cli(SCORE, write("gold", GOLD), "--pred", write("pred", pred.encode()), status=1).err


def test_one_gold_line_that_lost_its_tab_is_not_taken_for_a_merge(cli, write):
    gold = write("gold", GOLD.replace("tomorro\t", "tomorro "))
    assert "gold:4: no tab" in cli(SCORE, gold, "--pred", gold, status=1).err


def test_tokens_in_quotes_or_with_a_space_are_kept(write):
    task = sharedtask.get_task("multilexnorm")
    assert list(task.read(TextFile(write("a", '"hi"\t"hi"\nu\tyou\n'))).inputs) == [['"hi"', "u"]]
    masked = task.read(TextFile(write("b", "가 나\n다\n라\n")))
    assert (list(masked.inputs), masked.gold) == ([["가 나", "다", "라"]], None)


def scored(write, gold, pred, **options):
    return sharedtask.score("multilexnorm", write("pred", pred), gold=write("gold", gold), options=options)


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("gap", ["", "\n"])
def test_u_feff_in_a_token_is_kept(write, start, gap):
    rest = f"{gap}\ufeffhi\t\ufeffhi\n\n"
    scores = scored(write, f"{start}u\tyou\n{rest}".encode(), f"{start}u\tu\n{rest}".encode()).overall
    assert (scores["err"], scores["accuracy"]) == (0, 50)


@pytest.mark.parametrize("norm", ["1,000", "a;b", "going to"])
def test_quotes_that_may_be_a_spreadsheets_need_an_option(write, norm):
    gold, pred = f"x\t{norm}\nu\tyou\n", f'x\t"{norm}"\nu\tyou\n'
    with pytest.raises(InputError, match="--option quotes=strip or --option quotes=keep"):
        scored(write, gold, pred)
    assert [scored(write, gold, pred, quotes=quotes).overall["err"] for quotes in ("strip", "keep")] == [100, 50]


def test_the_input_settles_whether_quotes_and_a_header_are_tokens(write):
    task, raw = sharedtask.get_task("multilexnorm"), Sentences.of([["word", '""""', "word"]])
    plain = 'word\tnorm\n""""\t"a,b"\nword\tnorm\n'
    for text, notes in ((plain, 0), (f"word\tnorm\n{plain}", 1), (spreadsheet(plain, csv.QUOTE_MINIMAL), 1)):
        file = TextFile(write("pred", text))
        assert list(task.read_predictions(file, Split(raw))) == [["norm", '"a,b"', "norm"]]
        assert len(file.notes) == notes


@pytest.mark.parametrize(
    ("form", "note"), [("header", "as a header"), ("spreadsheet", "quotes"), ("joined with cat", "U+FEFF")]
)
def test_what_is_inferred_is_a_note(write, form, note):
    assert note in " ".join(scored(write, SAVED[form], GOLD).notes)
    assert note in " ".join(scored(write, GOLD, SAVED[form]).notes)
    assert not scored(write, GOLD, GOLD).notes


def test_only_the_first_line_can_be_a_header(write):
    read = sharedtask.get_task("multilexnorm").read(TextFile(write("a", "word\tnorm\nu\tyou\nword\tnorm\n")))
    assert list(read.inputs) == [["u", "word"]]


def test_a_programs_quotes_are_settled_by_the_parameter_that_the_message_names(cli, write):
    for split in ("train", "dev"):
        write(f"data/en/{split}.norm", "1000\t1,000\nu\tyou\n")
    output = write("output.txt", '1000\t"1,000"\nu\tyou\n')
    run = "run --task multilexnorm --data data --system command --no-log --format json --param", f"command=cat {output}"
    assert "--param quotes=strip" in cli(*run, status=1).err
    assert cli(*run, "--param", "quotes=strip").json["overall"]["err"] == 100


awkward = st.sampled_from(['"', '""""', '"a"', '"1,000"', '","', "\ufeff", "\ufeffa", "raw", "norm", "a\r b", "a\r|"])
letters = st.characters(exclude_categories=["Cs"], exclude_characters="\0\t\n") | st.sampled_from('"\ufeff\r ,<')
token = awkward | st.text(letters, min_size=1, max_size=4).map(lambda text: text.rstrip(" \r").lstrip(" ") or "a")


@given(st.lists(st.lists(st.tuples(token, token | st.just("")), min_size=1, max_size=4), min_size=1, max_size=4))
@example([[("raw", "norm"), ("raw", "norm")]])
@example([[("\ufeffa", "b")], [("\ufeffa", "b")]])
@example([[('"a"', '"b"'), ('""""', '","')]])
@example([[("a", "")]])
def test_what_is_written_reads_back(tmp_path, sentences):
    raw, norm = (Sentences.of([pair[side] for pair in sentence] for sentence in sentences) for side in (0, 1))
    task, path = sharedtask.get_task("multilexnorm"), tmp_path / "file"
    task.write(path, Split(raw))
    assert list(task.read(TextFile(path)).inputs) == list(raw)
    task.write_predictions(path, raw, task.collect(norm, raw))
    assert list(task.read_own_predictions(TextFile(path), Split(raw))) == list(norm)
    if any(norm.words):
        assert list(task.read_predictions(TextFile(path), Split(raw))) == list(norm)
        read = task.read(TextFile(path))
        assert (read.inputs.digest(), read.gold.digest()) == (raw.digest(), norm.digest())
