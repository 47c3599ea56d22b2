import io

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import sharedtask
from sharedtask import Split, TextFile
from sharedtask_wordalign.examples import Link, Links, ParallelText
from sharedtask_wordalign.link_files import write_pharaoh

TEXT = "a b c ||| x y z\nd\u00a0e f ||| v w\ng ||| u\n"
GOLD = "1 1 1 S\n1 2 3 P\n2 2 2 S\n3 1 1 S\n"
PRED = "1 1 1 S 0.5\n1 2 3 P 0.25\n2 1 2 S 1\n"
PHARAOH = "0-0 1p2\n0-1\n\n"


@pytest.fixture
def score(cli, write):
    def run(pred=PRED, gold=GOLD, text=(TEXT,), status=0):
        files = {"--pred": pred, "--gold": gold}
        parts = [part for flag, content in files.items() for part in (flag, write(flag[2:], _bytes(content)))]
        parts += [part for n, content in enumerate(text) for part in ("--input", write(f"text{n}", _bytes(content)))]
        result = cli("score --task wordalign --format json", *parts, status=status)
        return result.err if status else (result.json["overall"], result.json["signature"])

    return run


def _bytes(content):
    return content.encode() if isinstance(content, str) else content


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: text.encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "trailing blank lines": lambda text: text + "\n \n",
    "trailing spaces": lambda text: text.replace("\n", " \t\n"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "wide spaces": lambda text: text.replace(" ", "   "),
}


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("pred", [PRED, PHARAOH])
def test_files_as_people_save_them_give_the_clean_result(score, form, pred):
    assert score(SAVED[form](pred), SAVED[form](GOLD), [SAVED[form](TEXT)]) == score(pred)


@pytest.mark.parametrize(
    "pred",
    [
        PRED.lower(),
        PRED.replace(".", ","),
        PRED.replace("0.5", '"0,5"').replace("S", '"S"'),
        "sentence L1 L2 label confidence\n" + PRED,
        PRED.replace("\n", "\n\n"),
        "".join(f"000{line}\n" for line in reversed(PRED.splitlines())),
        PRED.replace("S 0.5", "5e-1").replace(" S 1", ""),
    ],
)
def test_other_spellings_of_the_link_format(score, pred):
    assert score(pred) == score()


@pytest.mark.parametrize(
    ("saved", "note"), [("sentence L1 L2\n" + GOLD, "as a header"), (GOLD.replace("S", '"S"'), "quotes")]
)
def test_a_header_or_quotes_are_a_note(write, saved, note):
    clean, saved = write("clean", GOLD), write("saved", saved)
    for gold, pred in ((clean, saved), (saved, clean)):
        assert note in " ".join(sharedtask.score("wordalign", pred, gold=gold).notes)


def test_the_three_forms_of_text_are_the_same_data(score):
    sides = list(zip(*(line.split("|||") for line in TEXT.split("\n")[:-1]), strict=True))
    tagged = ["".join(f"<s snum={n:04}>{line}</s>\n\n" for n, line in enumerate(side, 1)) for side in sides]
    assert score(text=["\n".join(side) for side in sides]) == score(text=tagged) == score()


def test_ids_may_start_at_0_and_have_gaps(score):
    text = ["<s snum=0> a b </s>\n<s snum=1001> c </s>\n"] * 2
    assert score("0-0\n0-0\n", "0 1 1\n1001 1 1\n", text)[0]["aer"] == 0


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"pred": ""}, "holds no links"),
        ({"pred": "\n\n\n"}, "holds no links"),
        ({"pred": PRED.replace("\n", " ")}, "no line breaks"),
        ({"pred": "1 1 1\n"}, "only 1 of 3 sentences"),
        ({"pred": "1 1 0\n2 0 1\n"}, "only links to NULL"),
        ({"pred": PRED + "4 1 1\n"}, "pred:4: there is no sentence 4"),
        ({"pred": "0 1 1\n1 1 1\n2 1 1\n"}, "off by 1"),
        ({"pred": PRED + "2 3 1\n"}, "pred:4: the link 3 1 lies outside sentence 2, which has 2 and 2 tokens"),
        ({"pred": "1 0 0\n2 1 1\n"}, "0-based"),
        ({"pred": PRED + "3 1 -1\n"}, 'pred:4: expected a position from 0 to 10000, found "-1"'),
        ({"pred": PRED + "3 1 1 X\n"}, 'found "X"'),
        ({"pred": PRED + "3 1 1 S 0\n"}, "pred:4: expected S, P, or a confidence above 0"),
        ({"pred": PRED + "3 1 1 nan\n"}, 'found "nan"'),
        ({"pred": PRED + "3 1 1 0.5 0.5\n"}, "expected S or P"),
        ({"pred": PRED.replace(" ", ",")}, "Commas and semicolons"),
        ({"pred": "0-0\n0-1\n"}, "2 lines for 3 sentence pairs"),
        ({"pred": "0-0\n\n0-1\n\n0-0\n"}, "5 lines for 3 sentence pairs"),
        ({"pred": "0-0\n02-Jan\n0-0\n"}, 'pred:2: "02-Jan" is not a link'),
        ({"pred": "1-1 3-3\n2-2\n1-1\n"}, "--option pred_base=1"),
        ({"text": ["\n" + TEXT]}, "outside sentence 1"),
        ({"text": [TEXT.replace("g |||", "g")]}, "text0:3: there is no |||"),
        ({"text": [TEXT.replace("g ||| u", "g|||u")]}, "text0:3: ||| touches a word"),
        ({"text": [TEXT.replace("g |||", "g ||| |||")]}, "text0:3: ||| is there 2 times"),
        ({"text": ["a\nb\nc\n", "x\ny\n"]}, "text0:3: this sentence has no partner"),
        ({"text": ["<s snum=1> a </s>\n", "<s snum=2> a </s>\n"]}, "text1:1: found sentence 2"),
        ({"text": ["<s snum=1> a </s>\nb\n", "a\nb\n"]}, "text0:2: expected <s snum"),
        ({"text": ["<s snum=1> a </s>\n" * 2] * 2}, "at line 1 too"),
        ({"text": ["a " * 10_001 + "||| x\n"]}, "limit of 10,000 tokens"),
        ({"text": [""]}, "holds no sentences"),
    ],
)
def test_bad_files_are_refused_with_line_and_cause(score, files, message):
    assert message in score(**files, status=1)


letters = st.characters(exclude_categories=["Cs"], exclude_characters="\0\t\n ") | st.sampled_from('"\ufeff\r|<')
word = st.text(letters, min_size=1, max_size=3).map(lambda text: text.rstrip("\r") or "a")
word |= st.sampled_from(["<s", "snum=1>", "</s>", "|||", '"a"', "\ufeffa"])
side = st.lists(word, min_size=1, max_size=4)


@st.composite
def aligned_pair(draw):
    source, target = draw(side), draw(side)
    cell = st.tuples(st.integers(0, len(source) - 1), st.integers(0, len(target) - 1))
    cells = sorted(draw(st.sets(cell, min_size=1)))
    return (source, target), [Link(*c, draw(st.booleans()), draw(st.floats(1e-9, 1))) for c in cells]


@given(st.lists(aligned_pair(), min_size=1, max_size=4))
@example([((["\ufeffa"], ["<s", "snum=1>", "</s>"]), [Link(0, 0)]), ((["\ufeff"], ["b"]), [Link(0, 0)])])
@example([((["a\rb"], ["\r<"]), [Link(0, 0)])])
def test_what_is_written_reads_back(tmp_path, examples):
    task, (pairs, sentences) = sharedtask.get_task("wordalign"), zip(*examples, strict=True)
    text, links = ParallelText.of(pairs), Links.of(sentences)
    task.write_split(tmp_path, "dev", Split(text, links))
    assert list(task.read_split(tmp_path, "dev").inputs) == list(pairs)
    assert list(task.read_own_predictions(TextFile(tmp_path / "dev.wa"), Split(text))) == list(sentences)
    write_pharaoh(stream := io.BytesIO(), links, batch=3)
    lines = [" ".join(f"{link.source}-{link.target}" for link in sentence) for sentence in sentences]
    assert stream.getvalue().decode().splitlines() == lines


@pytest.mark.parametrize("line", [b"a b\r ||| x\r\n", b"a b \r ||| x \r\r\r\t\n", b"a b \r||| x\r \n"])
def test_the_carriage_returns_of_pasted_files_are_no_tokens(write, line):
    text = sharedtask.get_task("wordalign").read_files(None, [sharedtask.TextFile(write("pasted", line))]).inputs
    assert list(map(tuple, text)) == [(["a", "b"], ["x"])]
