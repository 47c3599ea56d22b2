"""Aligning a user's own text: raw, in several formats, in batches, and in very long pairs."""

import io
import json
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sharedtask
from sharedtask import InputError, TextFile
from sharedtask.text import text_file
from sharedtask_wordalign.examples import Link, Links, ParallelText, link_keys
from sharedtask_wordalign.splitting import split_pairs, words_in
from sharedtask_wordalign.systems.long_pairs import align_in_parts

PREDICT = "predict --task wordalign"
TOKENIZED = """\
the water ||| l' eau
the friend ||| l' ami
water tomorrow . ||| eau demain .
a friend . ||| un ami .
tomorrow , a cat ||| demain , un chat
water , cat ||| eau , chat
"""


def words(source, target="x", tokenize="auto"):
    sides = split_pairs(ParallelText.of([(source.split(" "), target.split(" "))]), tokenize)
    return " ||| ".join(" ".join(side.words[0]) for side in sides)


@pytest.fixture
def in_small_blocks(monkeypatch):
    """From then on, a file is read a few lines at a time."""
    return lambda: monkeypatch.setattr(text_file, "BLOCK_BYTES", 40)


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("See you tomorrow.", "See you tomorrow ."),
        ("de l'eau qu’il boit", "de l' eau qu’ il boit"),
        ('"Don\'t," said Mr. Li (aged 3.5).', '" Don \'t , " said Mr. Li ( aged 3.5 ) .'),
        ("It rose 5%... in the U.S.", "It rose 5 % ... in the U.S."),
        ("¿Qué?", "¿ Qué ?"),
        ("«\xa0Oui\xa0!\xa0»", "«\xa0Oui\xa0!\xa0»".replace("\xa0", " ")),
        ("Try http://a.org/b?c=1, O'Brien!", "Try http://a.org/b?c=1 , O'Brien !"),
        ("我去北京，你呢？", "我 去 北 京 ， 你 呢 ？"),
    ],
)
def test_raw_text_is_split(raw, expected):
    assert words(raw) == f"{expected} ||| x"


@pytest.mark.parametrize(
    "pair",
    [
        "the government's plan . ||| le plan d'action .",
        "is it Prof. Li's ? ||| est-ce l'eau ?",
        "No. ||| non .",
        "hon. Don Boudria ||| Lehon. Don Boudria",
        "do n't 's &apos;s &quot; un@@ do ||| dell' acqua l' eau l&apos;",
        "我 明天 去 北京 ||| コンピューターグラフィックス",
    ],
)
def test_tokenized_text_is_left_alone(pair):
    assert words(*pair.split(" ||| ")) == pair


def test_each_side_shows_whether_it_is_tokenized_unless_the_option_says():
    assert words("Any water?", "De l'eau ?") == "Any water ? ||| De l' eau ?"
    assert words("Li's water .", "l'eau.") == "Li's water . ||| l' eau ."
    assert words("Li's water .", "l'eau.", "always") == "Li 's water . ||| l' eau ."
    assert words("Li's water .", "l'eau.", "never") == "Li's water . ||| l'eau."


@given(st.text("al'’.,(\")é我—\xa0&;1ts", min_size=1, max_size=12), st.booleans())
def test_splitting_loses_nothing_but_spaces(token, is_last):
    found = words_in(token, is_last)
    assert all(found) and "".join(found).replace("\xa0", "") == token.replace("\xa0", "")


def test_positions_count_the_users_tokens_and_spans_its_characters(cli, write):
    cli("train --task wordalign --system dice --out model --input", write("train", TOKENIZED))
    raw = write("raw", "tomorrow,  the water. ||| demain, l'eau.\n\n")
    assert cli(f"{PREDICT} --model model --input", raw).out == "0-0 1-1 2-1\n\n"
    assert cli(f"{PREDICT} --model model --option tokenize=never --input", raw).out == "\n\n"
    assert cli(f"{PREDICT} --model model --option output=links --input", raw).out == "1 1 1\n1 2 2\n1 3 2\n"
    first, blank = map(json.loads, cli(f"{PREDICT} --model model --option output=jsonl --input", raw).out.splitlines())
    assert (first["links"], first["score"], blank["spans"]) == ("0-0 1-1 2-1", 1, [])
    found = [
        [first[side][span[side]["start"] : span[side]["end"]] for side in ("source", "target")]
        for span in first["spans"]
    ]
    assert found == [["tomorrow", "demain"], [",", ","], ["the", "l'"], ["water", "eau"], [".", "."]]


def test_strings_in_memory_give_spans():
    pairs = sharedtask.get_task("wordalign").read_strings(["the\nwater.", ""], ["😀 l'eau.", "x"])
    links = Links.of([[Link(1, 2, True, 0.5), (0, -1)], []])
    assert pairs.texts(links) == ["1-1", ""]
    assert pairs.spans(links) == [[("water", 4, 9, ("eau", 4, 7), 0.5)], []]


@pytest.mark.parametrize("item", ["a ||| b", ("a", "b"), (["a"], [1]), (["a"],), 3])
def test_an_input_in_memory_is_two_lists_of_tokens(item):
    with pytest.raises(InputError, match="input 2 is"):
        sharedtask.get_task("wordalign").inputs_of([(["a"], ["b"]), item])


@pytest.mark.parametrize("output", ["pharaoh", "links", "jsonl", "scores"])
def test_every_format_and_batch_size_gives_the_same_output(cli, write, in_small_blocks, output):
    cli("train --task wordalign --system dice --out model --input", write("train", TOKENIZED))
    lines = [*TOKENIZED.splitlines(), " ||| ", "Water, tomorrow. ||| L'eau, demain.", "cat ||| "] * 3
    sides = list(zip(*(line.split(" ||| ") for line in lines), strict=True))
    joined, table = (
        write("joined", "\n".join(lines).encode()),
        write("a.tsv", "\n".join(lines).replace(" ||| ", "\t").encode()),
    )
    source, target = (write(name, "\n".join([*side, ""]).encode()) for name, side in zip("st", sides, strict=True))
    predict = f"{PREDICT} --model model --option output={output} --input"
    expected = cli(predict, joined).out
    assert len(expected.splitlines()) >= len(lines)
    in_small_blocks()
    assert len(list(sharedtask.get_task("wordalign").read_text([TextFile(joined)], streaming=True))) > 5
    for inputs in ([joined], [table], [source, "--input", target]):
        assert cli(predict, *inputs).out == expected


def test_tagged_sentences_keep_their_ids_across_batches(write, in_small_blocks):
    in_small_blocks()
    source = write("s", "".join(f"<s snum={n}> a{n} b. </s>\n\n" for n in range(10, 30)))
    target = write("t", "".join(f"<s snum={n}> {'x' * n} </s>\n" for n in range(10, 30)))
    out = io.BytesIO()
    for batch in sharedtask.get_task("wordalign", {"output": "links"}).read_text(
        [TextFile(source), TextFile(target)], streaming=True
    ):
        batch.write(out, Links.of([[(2, 0)]] * len(batch.inputs)))
    assert out.getvalue().decode() == "".join(f"{n} 2 1\n" for n in range(10, 30))


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (["a ||| b\n" * 30 + "a b\n"], r"0:31: there is no \|\|\|"),
        (["a\tb\n" * 30 + "a\tb\tc\n"], "0:31: expected the source, a tab and the target, but found 2 tabs"),
        (["a\n" * 31, "b\n" * 30], "0:31: this sentence has no partner"),
        (["a\n" * 30, "b\n" * 30 + "\nb\n"], "1:31: this sentence has no partner"),
        (["a\n" * 31, "b\n" * 30 + "b " * 10_001], "1:31: the sentence passes the limit"),
        (["id\ttext\n1\thello\n2\tbye\n"], "looks like TSV"),
        (["\n\n"], "holds no sentences"),
    ],
)
@pytest.mark.parametrize("streaming", [False, True])
def test_a_fault_is_placed_in_whichever_batch_it_is(write, in_small_blocks, contents, message, streaming):
    in_small_blocks()
    files = [TextFile(write(str(number), content)) for number, content in enumerate(contents)]
    with pytest.raises(InputError, match=message):
        list(sharedtask.get_task("wordalign").read_text(files, streaming=streaming))


def test_a_batch_is_handed_on_before_the_rest_is_read():
    def blocks():
        yield "a ||| b\n"
        raise AssertionError("read too far")

    batches = sharedtask.get_task("wordalign").read_text([TextFile(Path("-"), started=blocks())], streaming=True)
    assert list(next(batches).inputs) == [(["a"], ["b"])]


def same_words(text):
    """An aligner that links equal words, but for full stops, of which it links the nth to the nth."""
    assert np.minimum(text.source.lengths, text.target.lengths).max() <= 512
    sentences = []
    for source, target in text:
        places = {word: j for j, word in enumerate(target) if word != "."}
        stops = ([n for n, word in enumerate(side) if word == "."] for side in (source, target))
        sentences.append(
            [*((i, places[word]) for i, word in enumerate(source) if word in places), *zip(*stops, strict=False)]
        )
    return Links.of(sentences)


@pytest.mark.parametrize("stop", [["."], []])
def test_a_long_pair_is_cut_where_its_sides_correspond(stop):
    # The first half of the translation is wordy, so the sentences lie far from the diagonal.
    sentences = [[f"w{number}-{n}" for n in range(12)] for number in range(120)]
    pairs = [
        (some + stop, some[3::-1] + some[4:] + ["filler"] * 6 * (number < 60) + stop)
        for number, some in enumerate(sentences)
    ]
    text = ParallelText.of(pairs)
    links = same_words(text)
    rows = links.rows
    expected = link_keys(
        rows * 0 + 1, links.source + text.source.offsets[rows], links.target + text.target.offsets[rows]
    )
    document = [list(chain(*side)) for side in zip(*pairs, strict=True)]
    others = [(["a"] * 3000, ["b"] * 700), (["a"] * 2000, ["b"]), pairs[1]]
    found = align_in_parts(ParallelText.of([pairs[0], document, *others]), same_words, same_words)
    assert np.isin(expected, found.keys()).mean() > 0.99
    assert [found[0], found[2], found[3], found[4]] == [sorted(links[0]), [], [], sorted(links[1])]
