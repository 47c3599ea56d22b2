import csv
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import sharedtask

SCORE = "score --task wordalign --format json"
NAMES = ("precision_s", "recall_s", "f_s", "precision_p", "recall_p", "f_p", "aer")


@pytest.fixture
def french(shared, cli):
    """Installs the English-French test set, and returns a function that scores a file against it."""
    cli("data import --task wordalign --dataset wpt03", shared / "data/wpt-archives/English-French.test.tar.gz")
    return lambda *rest, **options: cli(f"{SCORE} --dataset wpt03 --split test --pred", *rest, **options)


@pytest.fixture
def outputs(shared):
    return shared / "reference/wpt-outputs"


def test_every_value_of_the_organizers_scorer(french, shared, outputs):
    with (shared / "reference/wpt-outputs.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert len(rows) == 13
    for row in rows:
        scores = french(outputs / row["file"], "--option", f"null={row['evaluation'] == 'null'}").json["subsets"][
            "en-fr"
        ]
        prefix = "labelled_" if row["labels"] == "used" else ""
        assert {name: f"{scores.get(prefix + name, scores[name]):.2f}" for name in NAMES} == {n: row[n] for n in NAMES}


def test_real_files_that_must_be_refused(french, outputs):
    assert "no line breaks" in french(outputs / "refuse-no-line-breaks.wa", status=1).err
    assert "only 37 of 447 sentences" in french(outputs / "refuse-other-split.wa", status=1).err


@pytest.mark.parametrize(
    ("change", "option", "message"),
    [(lambda i, j: (j, i), "swap=true", "swapped"), (lambda i, j: (i - 1, j - 1), "pred_base=0", "0-based")],
)
def test_real_output_swapped_or_0_based_is_refused_with_or_without_text(
    french, cli, outputs, write, home, change, option, message
):
    rows = [list(map(int, line.split())) for line in (outputs / "padded-ids.wa").read_text().splitlines()]
    pred = write("pred", "".join("{} {} {}\n".format(n, *change(i, j)) for n, i, j in rows))
    gold = write("gold", (home / "data/wordalign/wpt03/en-fr/test.wa").read_bytes())
    for refused in (french(pred, status=1), cli(SCORE, "--gold", gold, "--pred", pred, status=1)):
        assert message in refused.err
        assert f"--option {option}" in refused.err
        assert "pred:" in refused.err
    assert f"{french(pred, '--option', option).json['overall']['aer']:.2f}" == "20.96"


def test_0_based_links_are_caught_without_gold_but_null_links_are_no_sign(cli, write):
    text = write("text", "a b c d ||| w x y z\n" * 30)
    zero_based = write("zero", "".join(f"{n} 0 1\n{n} 1 0\n{n} 3 3\n" for n in range(1, 31)))
    with_null = write("null", "".join(f"{n} 0 1\n{n} 1 0\n{n} 4 4\n" for n in range(1, 31)))
    assert "0-based" in cli("validate --task wordalign --input", text, "--pred", zero_based, status=1).err
    cli("validate --task wordalign --input", text, "--pred", with_null)


def test_labelled_and_weighted_measures_and_a_link_that_is_both_s_and_p(cli, write):
    gold = write("gold", "0001 1 1 S\n0001 1 1 P\n0001 2 2 P\n0001 3 3 S\n")
    pred = write("pred", "1 1 1 P 0.25\n1 1 1 S 0.5\n1 2 2 P\n1 3 1 0.5\n")
    scores = cli(SCORE, "--gold", gold, "--pred", pred).json["overall"]
    assert scores["aer"] == pytest.approx(100 - 100 * (1 + 2) / (3 + 2))
    assert (scores["labelled_precision_s"], scores["labelled_recall_s"]) == (50, 50)
    assert scores["weighted_aer"] == pytest.approx(100 - 100 * (0.5 + 1.5) / (2 + 2))
    assert (scores["weighted_precision_p"], scores["weighted_recall_s"]) == (75, 25)


def test_a_gold_link_outside_its_sentence_is_reported_and_counts(cli, write):
    files = "--input", write("text", "a b ||| x y\n"), "--pred", write("pred", "1 1 1\n")
    result = cli(SCORE, "--gold", write("gold", "1 1 1\n1 3 2\n"), *files)
    assert result.json["overall"]["recall_s"] == 50
    assert "gold:2: the link 3 2 lies outside sentence 1" in result.err


@pytest.mark.parametrize("with_text", [True, False])
def test_1_based_pharaoh_gold_needs_its_option(cli, write, with_text):
    text = ["--input", write("text", "a b c ||| x y z\n" * 10)] * with_text
    files = "--gold", write("gold", "1-1 2p3 3-2\n" * 10), "--pred", write("pred", "0-0 1-2\n" * 10), *text
    assert "--option gold_base=1" in cli(SCORE, *files, status=1).err
    assert cli(SCORE, *files, "--option", "gold_base=1").json["overall"]["aer"] == pytest.approx(25)


def test_a_weak_system_is_not_taken_for_a_shifted_one(cli, shared, write):
    for pair in ("en-hi", "en-iu", "ro-en"):
        text = sharedtask.get_task("wordalign").read_split(shared / "data/wordalign" / pair, "dev").inputs
        rng = random.Random(1)
        lines = (" ".join(f"{i}-{rng.randrange(len(target))}" for i in range(len(source))) for source, target in text)
        pred = write("pred", "\n".join(lines))
        assert (
            cli(SCORE, "--pred", pred, "--subset", pair, "--data", shared / "data/wordalign").json["overall"]["aer"]
            > 60
        )
    cli("run --task wordalign --system diagonal --no-log --data", shared / "data/wordalign")


def test_dice_beats_the_diagonal_on_real_data(cli, shared):
    run = "run --task wordalign --track limited --no-log --format json --data"
    dice, diagonal = (cli(run, shared / "data/wordalign", "--system", s).json["subsets"] for s in ("dice", "diagonal"))
    assert all(dice[pair]["aer"] < diagonal[pair]["aer"] - 10 for pair in ("en-hi", "en-iu", "ro-en"))


link = st.tuples(st.integers(1, 2), st.integers(0, 3), st.integers(0, 3), st.sampled_from("SP")).filter(
    lambda x: x[1] or x[2]
)


@given(st.lists(link, max_size=12), st.lists(link, max_size=12), st.booleans())
def test_scores_equal_set_arithmetic(tmp_path, gold, pred, null):
    gold, pred = [*gold, (1, 1, 1, "S")], [*pred, (2, 2, 2, "S")]
    for name, links in (("gold", gold), ("pred", pred)):
        (tmp_path / name).write_text("".join("{} {} {} {}\n".format(*each) for each in links))
    (tmp_path / "text").write_text("a b c ||| x y z\n" * 2)
    a, p = ({each[:3] for each in links if null or all(each[1:3])} for links in (pred, gold))
    s = p & {each[:3] for each in gold if each[3] == "S"}
    full = set(a)
    for n, k in ((n, k) for n in (1, 2) for k in (1, 2, 3) if null):
        full |= {(n, k, 0)} if all(each[:2] != (n, k) for each in a) else set()
        full |= {(n, 0, k)} if all(each[::2] != (n, k) for each in a) else set()
    files = {"gold": tmp_path / "gold", "inputs": tmp_path / "text"}
    scores = sharedtask.score("wordalign", tmp_path / "pred", options={"null": null}, **files).overall
    assert scores["aer"] == pytest.approx(100 - 100 * (len(full & s) + len(full & p)) / (len(full) + len(s)))
    assert scores["precision_s"] == pytest.approx(100 * len(a & s) / len(a))
    assert scores["recall_p"] == pytest.approx(100 * len(full & p) / len(p))
