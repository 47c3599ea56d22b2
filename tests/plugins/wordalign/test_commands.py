"""`sharedtask links`, and the hook that adds it."""

import gzip
import io
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sharedtask import UsageError
from sharedtask.text import text_file
from sharedtask_wordalign import commands
from sharedtask_wordalign.examples import Link, Links, ParallelText
from sharedtask_wordalign.lexicon import Lexicon
from sharedtask_wordalign.pair_scores import pair_scores
from sharedtask_wordalign.projection import project_tags
from sharedtask_wordalign.symmetrize import HEURISTICS, symmetrize

TEXT = "Ann visits New York. ||| Nueva York visita Ana.\n\nthe bank ||| el banco\nThe bank ||| la orilla\n"
LINKS = "0-3 1-2 2-0 3-1\n\n0-0 1-1\n0-0 1p1\n"
GIVEN = "--input text --links links"
sentences = st.lists(st.sets(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=6), min_size=12, max_size=12)


@pytest.fixture(autouse=True)
def files(write, monkeypatch):
    """The text and its links, read a few lines at a time."""
    monkeypatch.setattr(text_file, "BLOCK_BYTES", 50)
    write("text", TEXT)
    write("links", LINKS)


def pharaoh(links):
    return "".join(" ".join(f"{link[0]}-{link[1]}" for link in sorted(some)) + "\n" for some in links)


def test_help_lists_the_group_without_importing_it():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "sharedtask", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "Use word links" in done.stdout
    assert not imported & {"numpy", "sharedtask_wordalign.examples", "sharedtask_lexnorm.task"}


def test_an_installed_plugin_adds_commands(cli, write, tmp_path, monkeypatch):
    write("site/greet-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: greet\nVersion: 1\n")
    write("site/greet-1.dist-info/entry_points.txt", "[sharedtask]\ngreet = greet_plugin\nbroken = no_such_module\n")
    write(
        "site/greet_plugin.py",
        '''
        from typing import Annotated
        import sharedtask

        __all__ = ["say_hello"]

        @sharedtask.hookimpl
        def sharedtask_commands():
            modules = {"greet": __name__, "list": __name__, "lost": "no_such_module"}
            return [sharedtask.Commands(name, "Be polite.", module) for name, module in modules.items()]

        @sharedtask.command
        def say_hello(times: Annotated[int, sharedtask.Keyword("How often.", "N", least=1)] = 1):
            """Say it."""
            return sharedtask.Table("Greetings", ["Word"], [["hello"]] * times)
        ''',
    )
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert cli("--help").out.count("Be polite.") == 2
    assert cli("greet say-hello --times 2 --format csv").out == "Word\nhello\nhello\n"
    assert "at least 1" in cli("greet say-hello --times 0", status=2).err
    assert "cannot load the commands" in cli("lost", status=1).err


def test_a_score_falls_for_unlinked_copied_and_repeated_words():
    pairs = ["a b c d|w x y z", "a b c d|w x y z", "a b|w x y z", "a b c d|A B C D", "a b c d|w w w w", "a|", "1 .|1 ."]
    text = ParallelText.of([side.split() for side in pair.split("|")] for pair in pairs)
    diagonal = [(n, n) for n in range(4)]
    unsure = [Link(n, n, False, 0.5) for n in range(4)]
    links = Links.of([diagonal, unsure, diagonal[:2], diagonal, diagonal, [], diagonal[:2]])
    assert pair_scores(text, links).tolist() == [1, 0.25, 0.5, 0, 0.5, 0, 1]


def test_hmm_scores_find_the_bad_pairs_of_a_real_corpus(cli, write, shared, monkeypatch):
    monkeypatch.setattr(text_file, "BLOCK_BYTES", 2**21)
    sides = [(shared / f"data/wordalign/ro-en/train.{code}").read_text().split("\n")[:3000] for code in ("ro", "en")]
    for row in range(0, 3000, 10):
        sides[1][row] = [sides[1][row - 1505], sides[0][row], "the " * 20][row // 10 % 3]
    source, target = (write(name, "\n".join(side).encode()) for name, side in zip("st", sides, strict=True))
    scores = np.array(cli("links score --input", source, "--input", target).out.split(), float).reshape(-1, 10)
    assert (scores[:, 1:].ravel()[:, None] > scores[:, 0]).mean() > 0.95


def test_scores_filter_a_corpus(cli, write, tmp_path):
    write("links", "0-3 1-2\n\n0-0 1-1\n")
    assert "ends after 3 lines" in cli(f"links score {GIVEN} --out scores", status=1).err
    assert not (tmp_path / "scores").exists()
    write("links", "0-3 1-2\n\n0-0 1-1\n\n")
    assert cli(f"links score {GIVEN}").out == "0.5000\n0.0000\n1.0000\n0.0000\n"
    cli(f"links score {GIVEN} --keep 0.6 --out kept.gz")
    assert gzip.decompress((tmp_path / "kept.gz").read_bytes()) == b"the bank ||| el banco\n"


def test_the_lexicon_has_both_probabilities(cli):
    rows = [line.split("\t") for line in cli(f"links lexicon {GIVEN}").out.splitlines()]
    assert rows[0] == ["source", "target", "p(target|source)", "p(source|target)", "links"]
    assert rows[2:4] == [["bank", "banco", "0.5", "1", "1"], ["bank", "orilla", "0.5", "1", "1"]]
    assert cli(f"links lexicon {GIVEN} --top 1").out.count("bank") == 1
    assert "bank" not in cli(f"links lexicon {GIVEN} --min-probability 0.6").out
    assert "The\tla\t1\t1\t1\n" in cli(f"links lexicon {GIVEN} --keep-case").out


def test_an_aligner_gives_the_lexicon_the_words_inside_tokens(cli, write):
    write("raw", "Water, tomorrow. ||| Eau, demain.\nwater ||| eau\ntomorrow, ||| demain,\n")
    assert "tomorrow\tdemain\t1\t1\t2\n" in cli("links lexicon --system dice --input raw").out


def test_the_text_may_be_two_columns_of_a_table(cli, write):
    import pyarrow.csv
    import pyarrow.parquet

    table = write("t.csv", "id,en,fr\n" + "1,a b,x y\n" * 20 + "2,water,eau\n")
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(table), table.with_suffix(".parquet"))
    for name in ("t.csv", "t.parquet"):
        chosen = f"--system diagonal --input {name} --column en --column fr"
        assert "b\ty\t1\t1\t20\n" in cli(f"links lexicon {chosen}").out
        assert "water" in cli(f"links show {chosen} --line 21").out


@given(sentences)
def test_the_lexicon_counts_every_link_once_in_any_batches(listed):
    text, links = ParallelText.of([(list("aabcde"), list("uvwxxy"))] * len(listed)), Links.of(listed)
    whole, parts = Lexicon(), Lexicon()
    whole.add(text, links)
    for row in range(len(text)):
        parts.add(text[row : row + 1], links[row : row + 1])
    assert list(whole.entries()) == list(parts.entries())
    assert sum(entry.links for entry in whole.entries()) == len(links.source)


@pytest.mark.parametrize(
    ("tags", "links", "expected"),
    [
        ("B-X I-X O", [(0, 2), (1, 0), (2, 4)], "B-X I-X I-X O O"),
        ("B-X B-X O", [(0, 1), (1, 0)], "B-X B-X O O O"),
        ("I-X I-X I-Y", [(0, 0), (1, 1), (2, 2)], "B-X I-X B-Y O O"),
        ("S-X B-Y E-Y", [(0, 0), (0, 1), (2, 3)], "B-X E-X O S-Y O"),
        ("B-X I-X O", [(0, 0, False, 0.5), (1, 4)], "O O O O B-X"),
        ("B-X B-Y O", [(0, 0, False, 0.4), (0, 2, False, 0.5), (1, 1)], "O B-Y B-X O O"),
        ("DET NOUN O", [(0, 0, False, 0.5), (1, 0), (1, 1), (0, -1)], "NOUN NOUN O O O"),
    ],
)
def test_spans_move_as_wholes_and_other_tags_by_token(tags, links, expected):
    assert " ".join(project_tags(tags.split(), links, 5).tags) == expected


@given(st.lists(st.sampled_from(["O", "B-X", "I-X", "B-Y"]), min_size=6, max_size=6), sentences)
def test_projected_tags_are_well_formed_and_each_span_is_placed_or_counted(tags, listed):
    projected = project_tags(tags, listed[0], 6)
    assert sum(tag.startswith("B") for tag in projected.tags) == projected.spans - projected.lost
    for before, tag in zip(["O", *projected.tags], projected.tags, strict=False):
        assert not tag.startswith("I") or before[1:] == tag[1:]


def test_each_format_of_annotation_comes_out_as_it_went_in(cli, write):
    write("tags", "B-PER O B-LOC I-LOC\n\nO O\nO B-GEO\n")
    assert cli(f"links project {GIVEN} --tags tags").out == "B-LOC I-LOC O B-PER\n\nO O\nO B-GEO\n"
    write(
        "conll", "-DOCSTART- O\n\nAnn N B-PER\nvisits O\nNew B-LOC\nYork. I-LOC\n\n\nthe O\nbank O\n\nThe O\nbank B-GEO"
    )
    expected = "Nueva\tB-LOC\nYork\tI-LOC\nvisita\tO\nAna.\tB-PER\n\nel\tO\nbanco\tO\n\nla\tO\norilla\tB-GEO\n\n"
    assert cli(f"links project {GIVEN} --tags conll").out == expected
    spans = [[{"start": 11, "end": 19, "label": "LOC"}], [], [{"start": 3, "end": 4}], []]
    write("spans", "".join(json.dumps({"id": 7, "spans": some}) + "\n" for some in spans))
    result = cli(f"links project {GIVEN} --spans spans")
    moved = {"start": 0, "end": 10, "label": "LOC", "text": "Nueva York"}
    assert json.loads(result.out.splitlines()[0]) == {"id": 7, "spans": [moved], "text": "Nueva York visita Ana."}
    assert "1 of 2 spans" in result.err


def test_one_pair_is_drawn(cli):
    drawn = cli(f"links show {GIVEN} --line 4").out
    assert "● ·  The\n· ◐  bank" in drawn and "Pharaoh: 0-0 1-1" in drawn
    assert commands.show(inputs="text", system="diagonal", line=3).rows == [["the", "●", ""], ["bank", "", "●"]]


@given(sentences, sentences, st.sampled_from(HEURISTICS))
def test_files_are_symmetrized_as_links_in_memory_are(tmp_path, forward, reverse, heuristic):
    (tmp_path / "f").write_text(pharaoh(forward))
    (tmp_path / "r").write_text(pharaoh([[link[::-1] for link in some] for some in reverse]))
    out = io.BytesIO()
    assert commands.symmetrize(tmp_path / "f", tmp_path / "r", heuristic=heuristic, swap=True, out=out) == 12
    both = (Links.of(map(sorted, listed)) for listed in (forward, reverse))
    assert out.getvalue().decode() == pharaoh(symmetrize(*both, heuristic))


def test_conversion_keeps_the_links_and_their_labels(cli, write):
    cli("links convert links --out links.wa")
    assert cli("links convert links.wa").out == LINKS
    assert cli("links symmetrize links.wa links --heuristic intersect").out == LINKS.replace("p", "-")
    assert cli(f"links lexicon {GIVEN}.wa").out == cli(f"links lexicon {GIVEN}").out
    write("scored", "3 2 1 P 0.4\n1 1 0 S\n1 1 2 S 0.9\n")
    assert cli("links convert scored --swap --sentences 4").out == "1-0\n\n0p1\n\n"
    assert (
        cli("links convert scored --threshold 0.5").out
        == cli("links convert scored --probable drop").out
        == "0-1\n\n\n"
    )
    assert cli("links convert --base 1 --to pharaoh --probable sure", write("one", "1p2\n")).out == "0-1\n"


def test_a_converted_file_is_the_same_in_any_batches(cli, write, monkeypatch):
    write("many", "0-0 1-1\n" * 20 + "0p1\n")
    in_batches = cli("links convert many").out
    monkeypatch.setattr(text_file, "BLOCK_BYTES", 2**21)
    assert cli("links convert many").out == in_batches


@pytest.mark.parametrize(
    ("command", "content", "message"),
    [
        ("score --input text --links bad", LINKS.replace("1p1", "1-2"), "bad:4: the link 1-2 lies outside sentence 4"),
        ("score --input text --links bad", LINKS + "\n0-0\n", "bad:6: these links go beyond the end of the text"),
        ("score --input text --links bad", "9 1 1\n", "links for sentence 9, which the text lacks"),
        ("convert bad", "0-0 1-1\n" * 20 + "0:1\n", 'bad:21: "0:1" is not a link'),
        ("convert bad --base 1", "1-1\n0-1\n", "bad:2: there is a position 0"),
        ("convert bad", "900000000000 1 1\n", "that have no link"),
        ("convert bad", "", "holds no links"),
        ("symmetrize links bad", "0-0\n", "bad: it ends after 1 lines"),
        ("symmetrize bad links", "0-0\n", "links:3: these links go beyond the end of bad"),
        (f"project {GIVEN} --tags bad", "O O O O\n\nO\n", "bad:3: there are 1 tags for the 2 source tokens"),
        (f"project {GIVEN} --tags bad", "O O O O\n", "ends before sentence 3"),
        (f"project {GIVEN} --tags bad", "O O O O\n\nO O\nO O\nO\n", "bad:5: this goes beyond"),
        (f"project {GIVEN} --tags bad", "Ann\tO\nsees\tO\n", 'bad:2: sentence 1 has "visits" here'),
        (f"project {GIVEN} --tags bad", '{"spans": [{"start": 5, "end": 99}]}', "bad:1: .* is no span"),
        (f"project {GIVEN} --tags bad", '{"text": "Hi", "spans": []}', "is not the source of sentence 1"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(cli, write, command, content, message):
    write("bad", content)
    assert re.search(message, cli(f"links {command}", status=1).err)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"show {GIVEN} --line 5", "no sentence pair 5"),
        (f"score {GIVEN} --system hmm", "takes the place of an aligner"),
        (f"score {GIVEN} --keep 20", "between 0 and 1"),
        (f"lexicon {GIVEN} --out links", "would overwrite"),
        ("score --links -", "only one file can be standard input"),
        ("symmetrize links links --heuristic gdfa", "grow-diag-final-and"),
    ],
)
def test_bad_usage(cli, command, message):
    assert message in cli(f"links {command}", status=2).err


def test_a_function_checks_its_keywords():
    with pytest.raises(UsageError, match='Did you mean "links"'):
        commands.score(inputs="text", link="links", out=io.BytesIO())
