"""Normalizing text as people write it, and files with a token a line."""

import io
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import sharedtask
from sharedtask import InputError, TextFile, UsageError
from sharedtask_lexnorm import own_text
from sharedtask_lexnorm.examples import Scored
from sharedtask_lexnorm.raw_text.replacing import rewritten, spans_of
from sharedtask_lexnorm.raw_text.segmenters import Segmenter
from sharedtask_lexnorm.raw_text.tokenizer import between_spaces, tokenizer_for

WORDS = {"u": "you", "r": "are", "gonna": "going to", "2morrow": "tomorrow", "nyc": "new york city", "ne": "new"}
WORDS |= {"w": "", "head": "headache", "ache": ""}


def normalized(path, streaming=False, **options):
    task, output = sharedtask.get_task("multilexnorm", options), io.BytesIO()
    for batch in task.read_text([TextFile(path)], streaming=streaming):
        results = [[WORDS.get(token, token) for token in sentence] for sentence in batch.inputs]
        batch.write(output, task.collect(results, batch.inputs))
    return output.getvalue().decode()


@pytest.mark.parametrize(
    ("language", "line", "tokens"),
    [
        ("en", "omg u, r gonna luv this!!", "omg u , r gonna luv this !!"),
        ("en", "2morrow. ok", "2morrow . ok"),
        ("en", "@a_b: (see http://t.co/x1?a=b, #no1) me@x.org.", "@a_b : ( see http://t.co/x1?a=b , #no1 ) me@x.org ."),
        ("en", "don't:) lol:D luv<3 u😂😂 u👍🏽", "don't :) lol :D luv <3 u 😂😂 u 👍🏽"),
        ("en", '"w/ mr. x, $1,000.50 at 5:30...ok" u&amp;i', '" w/ mr. x , $1,000.50 at 5:30 ... ok " u &amp; i'),
        ("en", "'u' r goin', o.o !!", "' u ' r goin' , o.o !!"),
        ("en", "wait ... c u 2morrow.", "wait ... c u 2morrow ."),
        ("en", "u\xa0r \xa0ok", "u r ok"),
        ("de", "wie geht's, am 3. ca. 5?", "wie geht 's , am 3. ca. 5 ?"),
        ("it", "l'amico e' qui, 'ciao amico'", "l' amico e' qui , ' ciao amico '"),
        ("nl", "'t is m'n, enz.", "'t is m'n , enz."),
        ("es", "dios, no?", "dios, no?"),
    ],
)
def test_tokens_are_those_of_the_languages_corpus(language, line, tokens):
    assert tokenizer_for(language)(line) == tokens.split()
    assert tokenizer_for(language)(tokens) == tokens.split()


def test_a_line_with_free_marks_is_taken_as_tokenized():
    for line in ["!! :) o.o :-d -__- <3 (y) c:", "approx. 5 , ok", "hi😂 there !"]:
        assert tokenizer_for("en")(line) == line.split()


@given(
    st.sampled_from(["en", "de", "it", "sl", "es"]),
    st.text("ab1 \t\n.,!'’\"():;-_<3@#/&*^\xa0\u200b\u0301😂\ufe0f語", max_size=30),
)
def test_tokens_hold_all_of_the_line_and_only_what_changes_is_changed(language, line):
    tokens = tokenizer_for(language)(line)
    assert all(tokens)
    assert "".join("".join(tokens).split()) == "".join(line.split())
    assert [line[start:end] for start, end in spans_of(line, tokens)] == tokens
    assert rewritten(line, tokens, [token.replace("a", "A") for token in tokens]) == line.replace("a", "A")


@pytest.mark.parametrize(
    ("line", "tokens", "results", "expected"),
    [
        (" a  head ache,\tu ", "a head ache , u", "a|headache||,|you", " a  headache,\tyou "),
        ("w  u!", "w u !", "|you|!", "you!"),
        ("geht's?", "geht 's ?", "geht|es|?", "geht es?"),
        ("a (b)", "a ( b )", "a||b|)", "a b)"),
        ("してる。", "し てる 。", "し|て いる|。", "している。"),
        ("し てる 。", "し てる 。", "し|て いる|。", "し て いる 。"),
    ],
)
def test_results_go_back_into_the_line(line, tokens, results, expected):
    assert rewritten(line, tokens.split(), results.split("|")) == expected


def test_predict_keeps_punctuation_and_spacing(cli, write):
    train = write("t.norm", "u\tyou\n2morrow\ttomorrow\ngonna\tgoing to\n")
    predict = (
        "predict --task multilexnorm --system mfr --train",
        train,
        "--input",
        write("a", b"u,  gonna\n \n2morrow!!\n"),
    )
    assert cli(*predict).out == "you,  going to\n \ntomorrow!!\n"
    assert cli(*predict, "--option", "tokenized=true").out == "u,  going to\n \n2morrow!!\n"


def test_spans_count_characters_and_skip_blank_strings():
    task = sharedtask.get_task("multilexnorm")
    raw = task.read_strings(["😂 u,\nr", " ", "r"])
    results = [[Scored(WORDS.get(token, token), len(tokens) / 10) for token in tokens] for tokens in raw.inputs]
    predictions = task.collect(results, raw.inputs)
    first, blank, last = raw.spans(predictions)
    assert (first[1], blank, last) == (("u", 2, 3, "you", 0.4), [], [("r", 0, 1, "are", 0.1)])
    assert raw.texts(predictions) == ["😂 you,\nare", " ", "are"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("language", "library", "words"), [("ja", "MeCab", "今日 は 雨 です 。"), ("th", "pythainlp", "ฉัน ชอบ แมว มาก")]
)
def test_text_without_spaces_is_segmented(language, library, words):
    pytest.importorskip(library)
    assert tokenizer_for(language)(words.replace(" ", "")) == words.split()


def test_without_a_segmenter_only_unsegmented_text_is_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "ipadic", None)
    segment = Segmenter("ja", between_spaces)
    assert segment("今日 は 雨 です") == ["今日", "は", "雨", "です"]
    with pytest.raises(UsageError, match=r"sharedtask\[segmenters\]"):
        segment("今日は雨です")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# id = 1|#a O|nyc B-LOC|u O||", "# id = 1|#a O|new B-LOC|york I-LOC|city I-LOC|you O||"),
        ("nyc N S-LOC|ne A B-X|w B E-X|", "new N B-LOC|york N I-LOC|city N E-LOC|new A S-X|"),
        ("head O|ache B-X|w B-X||w B-Y|", "head O|ache B-X|w B-X||w B-Y|"),
        ("gonna B-X|nyc _|head _|ache _|", "going B-X|to I-X|new _|york _|city _|headache _|"),
        ("head _|ache B-X|", "head _|ache B-X|"),
        ("-DOCSTART- O||head B-X|ache I-X|r I-X|", "-DOCSTART- O||headache B-X|are I-X|"),
    ],
)
@pytest.mark.parametrize("separator", [" ", "\t"])
def test_a_conll_file_keeps_its_labels(write, before, after, separator):
    def text(rows):
        return "\n".join(row if row.startswith("# ") else row.replace(" ", separator) for row in rows.split("|"))

    assert normalized(write("tagged.txt", text(before))) == text(after)


def test_a_tree_is_renumbered(write):
    def text(*rows):
        return "".join("{}\t{}\t_\t_\t_\t_\t{}\t{}\t{}\t{}\n".format(*row.split()) for row in rows)

    before = text(
        "1 gonna 4 aux 4:aux SpaceAfter=No",
        *("2 head 3 compound _ _", "3 ache 4 obj _ SpaceAfter=No", "4-5 xu _ _ _ _", "4 x 0 root _ _", "5 u 4 obj _ _"),
    )
    assert normalized(write("a", before)) == text(
        *("1 going 4 aux 4:aux _", "2 to 1 dep 1:dep SpaceAfter=No", "3 headache 4 obj _ SpaceAfter=No"),
        *("4-5 xu _ _ _ _", "4 x 0 root _ _", "5 u 4 obj _ _"),
    )
    longer = normalized(write("b", text("1 nyc 2 obj _ _", "2 x 0 root _ _", "3 y 2 obj 2:obj|1:dep _")))
    assert longer.endswith(text("4 x 0 root _ _", "5 y 4 obj 4:obj|1:dep _"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.norm", 'raw\tnorm\nu\tyou\n"\t"\n\n\nraw\tnorm\n\n"a"\t"a"\nr\tare\n\n\n'),
        ("a.conll", "u\tB-X\n\n\n# c\n1\tO\n\ngonna\tB-X\n"),
    ],
)
def test_streaming_gives_what_one_batch_gives(write, monkeypatch, name, text):
    monkeypatch.setattr(own_text, "PART_CHARACTERS", 1)
    assert normalized(write(name, text), streaming=True) == normalized(write(name, text))
    last_line = text.count("\n") + 3
    with pytest.raises(InputError, match=f"{name}:{last_line}: "):
        normalized(write(name, text + "\na\tb\nc\td\te\n"), streaming=True)


@given(
    st.lists(st.lists(st.sampled_from(["a\n", "\n", " \n"]), max_size=5).map("".join), max_size=6), st.integers(1, 9)
)
def test_parts_do_not_depend_on_the_blocks(blocks, size):
    parts = list(own_text.whole_sentences(blocks, size))
    assert parts == list(own_text.whole_sentences(["".join(blocks)], size))
    assert "".join(text for _, text in parts) == "".join(blocks)


@pytest.mark.parametrize("text", ["0\tu\tO\n1\tr\tO\n", "1\tu\n2\tr\n", "1\tu\tO\n\n2\tr\tO\n"])
def test_numbers_in_a_conll_file_do_not_pass_for_its_tokens(write, text):
    with pytest.raises(InputError, match="first column holds numbers"):
        normalized(write("a.conll", text))


@pytest.mark.parametrize("tags", ["PRON AUX VERB PUNCT", "PRP VBP VBG .", "O V V ,", "en en en other"])
def test_tags_do_not_pass_for_normalizations(write, tags):
    path = write("a.txt", "u\t{}\nr\t{}\nok\t{}\n!\t{}\n".format(*tags.split()))
    with pytest.raises(InputError, match="input=conll"):
        normalized(path)
    assert normalized(path, input="conll") == "you\t{}\nare\t{}\nok\t{}\n!\t{}\n".format(*tags.split())


@pytest.mark.parametrize(
    "text", ["c\tsee\nu\tyou\n", "C\tSEE\nU\tYOU\n", "i\tI\nusa\tUSA\n", "u\tyou\nyu\tyou\n", "u\t\nr\t\n"]
)
def test_normalizations_do_not_pass_for_tags(write, text):
    assert normalized(write("a.txt", text)) == normalized(write("a.norm", text))


def test_placeholders_do_not_pass_for_tags(write):
    assert normalized(write("a.txt", "u\tyou\n@a\t[user]\n@b\t[user]\n@c\t[user]\n")).startswith("u\tyou\n@a\t@a\n")
