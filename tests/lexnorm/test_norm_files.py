import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

import sharedtask
from sharedtask import Sentences, Split, TextFile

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


token = st.text(st.characters(exclude_categories=["Cs"], exclude_characters='\0\t\n\r "\ufeff'), min_size=1, max_size=4)


@given(st.lists(st.lists(st.tuples(token, token | st.just("")), min_size=1, max_size=4), max_size=4))
def test_what_is_written_reads_back(tmp_path, sentences):
    sentences = [[("x", "y")], *sentences]
    raw, norm = ([[pair[side] for pair in sentence] for sentence in sentences] for side in (0, 1))
    task = sharedtask.get_task("multilexnorm")
    task.write(tmp_path / "file", Split(Sentences.of(raw), Sentences.of(norm)))
    read = task.read(TextFile(tmp_path / "file"))
    assert (list(read.inputs), list(read.gold)) == (raw, norm)
    assert read.gold.digest() == Sentences.of(norm).digest()
