"""Links that are cut short, sparse or 1-based."""

import random
import re

import pytest

import sharedtask
from sharedtask import InputError

COUNT = 200
EVERY = range(COUNT)


def links(rows, form="links", base=0):
    if form == "links":
        return "".join(f"{row + 1} {n} {n}\n" for row in rows for n in range(1, 11))
    line = " ".join(f"{n + base}-{n + base}" for n in range(10))
    return "".join(f"{line}\n" if row in rows else "\n" for row in EVERY)


def write_data(write, split, gold=None):
    for side in ("en", "fr"):
        write(f"data/en-fr/{split}.{side}", "a b c d e f g h i j k\n" * COUNT)
    write(f"data/en-fr/{split}.wa", gold or links(EVERY))


@pytest.fixture(params=["with text", "without text"])
def score(request, write):
    text = [write("text", "a b c d e f g h i j k ||| a b c d e f g h i j k\n" * COUNT)]
    files = {"gold": write("gold", links(EVERY)), "inputs": text if request.param == "with text" else []}
    return lambda pred, **options: sharedtask.score("wordalign", write("pred", pred), options=options, **files)


@pytest.mark.parametrize("form", ["links", "pharaoh"])
@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (range(150), "sentences 151 to 200 have no links"),
        (range(199), "sentence 200 has no links"),
        (range(5, COUNT), "sentences 1 to 5 have no links"),
        (range(0, 140, 4), "sentences 138 to 200 have no links"),
        ([*range(20), *range(180, COUNT)], "sentences 21 to 180 have no links"),
    ],
)
def test_a_missing_stretch_is_refused_unless_trusted(score, form, rows, message):
    with pytest.raises(InputError, match=f"{message}.*\n.*--option trust=true"):
        score(links(rows, form))
    assert score(links(rows, form), trust=True).overall["recall_s"] == pytest.approx(100 * len(rows) / COUNT)


@pytest.mark.parametrize("form", ["links", "pharaoh"])
@pytest.mark.parametrize("linked", [5, 20, 60, 150])
def test_evenly_sparse_links_are_scored(score, form, linked):
    rows = sorted(random.Random(linked).sample(EVERY, linked))
    assert score(links(rows, form)).overall["recall_s"] == pytest.approx(100 * linked / COUNT)


def test_gold_that_lacks_a_stretch_is_named(write):
    text = write("text", "a b c d e f g h i j k ||| a b c d e f g h i j k\n" * COUNT)
    run = sharedtask.score("wordalign", write("pred", links(EVERY)), gold=write("gold", links(range(150))), inputs=text)
    assert "gold: sentences 151 to 200 have no links" in " ".join(run.notes)


def test_1_based_pharaoh_predictions_need_their_base_named(score):
    with pytest.raises(InputError, match="--option pred_base=1"):
        score(links(EVERY, "pharaoh", base=1))
    assert score(links(EVERY, "pharaoh", base=1), pred_base=1).overall["aer"] == 0


def test_the_gold_shows_that_links_without_a_position_0_are_0_based(write):
    gold, pred = write("gold", "0-0 1-3 2-1\n" * 30), write("pred", "1-3 2-1\n" * 30)
    assert sharedtask.score("wordalign", pred, gold=gold).overall["aer"] == pytest.approx(20)


def test_1_based_output_of_dice_is_refused_without_the_text(shared, write, tmp_path):
    rows = [line.split("\t") for line in (shared / "data/xl-wa/da/dev.tsv").read_text().splitlines()]
    gold = write("gold", "".join(f"{row[2]}\n" for row in rows))
    text, pred = write("text", "".join(f"{row[0]} ||| {row[1]}\n" for row in rows)), tmp_path / "pred"
    sharedtask.predict("wordalign", text, pred, system="dice")
    assert f"{sharedtask.score('wordalign', pred, gold=gold).overall['aer']:.2f}" == "38.58"
    pred.write_text(re.sub(r"\d+", lambda number: str(int(number[0]) + 1), pred.read_text()))
    with pytest.raises(InputError, match="no link has a position 0"):
        sharedtask.score("wordalign", pred, gold=gold)
    assert f"{sharedtask.score('wordalign', pred, gold=gold, options={'pred_base': 1}).overall['aer']:.2f}" == "38.58"


def test_a_programs_output_is_checked_and_its_messages_name_parameters(cli, write):
    write_data(write, "dev")
    output = write("output.txt", links(range(150)))
    run = "run --task wordalign --data data --system command --no-log --format json --param", f"command=cat {output}"
    assert "--param trust=true" in cli(*run, status=1).err
    assert cli(*run, "--param", "trust=true").json["overall"]["recall_s"] == 75


@pytest.mark.parametrize(
    ("pred", "option"),
    [(links(EVERY, "pharaoh", base=1), "pred_base=1"), (links(range(150)), "trust=true")],
    ids=["base", "cut"],
)
@pytest.mark.parametrize(
    "command",
    [
        "validate --pred teams/a",
        "score-all teams --no-log --track unlimited",
        "submit --pred teams/a --no-phase --system a --track unlimited",
    ],
)
def test_the_option_that_a_message_names_works_in_that_command(cli, write, pred, option, command):
    write_data(write, "test")
    write("teams/a/en-fr/test.wa.pred", pred)
    command += " --task wordalign --data data --split test"
    refused = cli(command, status=1)
    assert f"--option {option}" in " ".join((refused.out + refused.err).split())
    cli(command, "--option", option)


@pytest.mark.parametrize(
    "command",
    [
        "run --system diagonal --no-log --data data",
        "data import data --dataset mine",
        "data import data/en-fr/dev.en data/en-fr/dev.fr data/en-fr/dev.wa --dataset mine",
    ],
)
def test_the_golds_base_can_be_named_wherever_gold_is_read(cli, write, command):
    write_data(write, "dev", links(EVERY, "pharaoh", base=1))
    assert "--option gold_base=1" in cli(command, "--task", "wordalign", status=1).err
    cli(command, "--task", "wordalign", "--option", "gold_base=1")
