"""`embed`, `hybrid` and `tuned` through the command line, with a real multilingual encoder."""

import json
import random
import shutil

import pytest

import sharedtask

pytest.importorskip("torch")
pytest.importorskip("transformers")
pytestmark = pytest.mark.neural

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
NOUNS = {"dog": "Hund", "king": "König", "teacher": "Lehrer", "doctor": "Arzt", "bird": "Vogel", "father": "Vater"}
VERBS = {"sees": "sieht", "loves": "liebt", "hears": "hört", "finds": "findet"}
PREDICT = "predict --task wordalign"


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    """The parameters for the model's lower layers, in a folder."""
    folder = tmp_path_factory.mktemp("encoder")
    loaded = sharedtask.load_pretrained(MODEL, layers=4, device="cpu", precision="float32")
    loaded.model.save_pretrained(folder)
    loaded.tokenizer.save_pretrained(folder)
    return "--param", f"model={folder}", "--param", "layers=4"


def sentences(count, seed):
    """Model-written pairs whose words correspond in order."""
    choose = random.Random(seed)
    for _ in range(count):
        (one, other), verb = choose.sample(sorted(NOUNS), 2), choose.choice(sorted(VERBS))
        yield f"the {one} {verb} a {other} .", f"der {NOUNS[one]} {VERBS[verb]} einen {NOUNS[other]} ."


def links_of(result):
    lines = result.out.splitlines()
    return [{tuple(map(int, link.split("-"))) for link in line.split()} for line in lines]


def test_embed_follows_meaning_and_keeps_lines_and_positions(cli, write, encoder):
    lines = [
        "I have read the book ||| ich habe das Buch gelesen",
        " ||| leer",
        "",
        "\u200b dog \u00ad \u200d and cat ||| Hund und Katze",
        "water ||| Wasser",
    ]
    found = links_of(cli(PREDICT, "--system", "embed", *encoder, "--input", write("in.txt", "\n".join(lines) + "\n")))
    assert found[0] == {(0, 0), (1, 1), (2, 4), (3, 2), (4, 3)}
    assert found[1:3] == [set(), set()]
    assert found[3] >= {(1, 0), (4, 1), (5, 2)}
    assert found[4:] == [{(0, 0)}]


@pytest.mark.parametrize("system", ["embed", "hybrid"])
def test_a_pair_far_past_the_length_limit_is_aligned_to_its_end(cli, write, encoder, system):
    source, target = map(" ".join, zip(*sentences(120, 0), strict=True))
    [found] = links_of(cli(PREDICT, "--system", system, *encoder, "--input", write("in.txt", f"{source} ||| {target}")))
    right = {i for i, j in found if i == j}
    # Twenty words said over and over are hard to tell apart, so "most" is the bar, in every stretch.
    assert all(len(right & set(range(first, first + 120))) > 60 for first in range(0, 720, 120))
    assert len(right) > 0.7 * len(found)
    assert max(map(max, found)) == 719


@pytest.fixture
def data(write, tmp_path):
    """Gold by a convention that only gold can teach: articles go with the noun, and full stops stay unlinked."""
    for split, count, seed in (("train", 60, 1), ("dev", 40, 2), ("test", 20, 3)):
        for language, side in zip(("en", "de"), zip(*sentences(count, seed), strict=True), strict=True):
            write(f"data/en-de/{split}.{language}", "\n".join(side) + "\n")
        if split != "train":
            links = ("1 2", "2 2", "3 3", "4 5", "5 5")
            write(f"data/en-de/{split}.wa", "".join(f"{n + 1} {link}\n" for n in range(count) for link in links))
    return tmp_path / "data"


def test_hybrid_learns_a_convention_from_gold_and_keeps_it_when_saved(cli, write, data, encoder, tmp_path):
    run = "run --task wordalign --system hybrid --split test --train-on train+dev --no-log --format json --data"
    assert cli(run, data, *encoder, "--save-model", "model").json["subsets"]["en-de"]["aer"] < 5
    text = write("in.txt", "the king sees a bird . ||| der König sieht einen Vogel .\n ||| \nja ||| ja\n")
    without_gold = links_of(cli(PREDICT, "--system", "hybrid", *encoder, "--data", data, "--input", text))
    assert without_gold[0] == {(i, i) for i in range(6)}
    shutil.rmtree(data)
    saved = f"{PREDICT} --model model --input"
    assert links_of(cli(saved, text))[:2] == [{(0, 1), (1, 1), (2, 2), (3, 4), (4, 4)}, set()]

    assert "another encoder, or other layers" in cli(saved, text, "--param", "layers=3", status=1).err
    [classifier] = (tmp_path / "model").rglob("classifier.npz")
    classifier.write_bytes(classifier.read_bytes()[:-100])
    assert "damaged or incomplete" in cli(saved, text, status=1).err
    classifier.with_name("hybrid.json").write_text(json.dumps({"format": 99}))
    assert "format 99" in cli(saved, text, status=1).err


def test_tuned_learns_by_itself_repeats_with_a_seed_and_is_saved(cli, write, data, encoder, tmp_path):
    run = "run --task wordalign --system tuned --split test --train-on train+dev --no-log --format json --data"
    assert cli(run, data, *encoder, "--param", "epochs=4", "--save-model", "model").json["subsets"]["en-de"]["aer"] < 5
    pairs = [("the king sees a bird .".split(), "der König sieht einen Vogel .".split()), ([], []), (["ja"], ["ja"])]
    # Just short enough not to be cut, and just too long to be read together.
    pairs.append((["."] * 255, ["."] * 256))
    found = sharedtask.load(tmp_path / "model").predict(pairs)
    assert [{link[:2] for link in links} for links in found[:2]] == [{(0, 1), (1, 1), (2, 2), (3, 4), (4, 4)}, set()]
    # Above the classifier's share, so the network has learned the convention too.
    assert min(link.confidence for link in found[0]) > 0.8

    cli(run, data, *encoder, "--param", "epochs=4", "--save-model", "again")
    assert list(sharedtask.load(tmp_path / "again").predict(pairs)) == list(found)

    saved = f"{PREDICT} --model model --input", write("in.txt", "a dog ||| ein Hund\n")
    assert "another encoder, or other layers" in cli(*saved, "--param", "layers=3", status=1).err
    [weights] = (tmp_path / "model").rglob("tuned.npz")
    weights.write_bytes(weights.read_bytes()[:-100])
    assert "damaged or incomplete" in cli(*saved, status=1).err


def test_tuned_without_gold_says_that_it_is_hybrid(cli, data, encoder):
    result = cli("run --task wordalign --system tuned --no-log --data", data, *encoder)
    assert "these are the links of hybrid" in " ".join((result.out + result.err).split())


def test_too_little_gold_leaves_the_label_free_mixture(encoder, tmp_path):
    from sharedtask_wordalign.examples import Links, ParallelText
    from sharedtask_wordalign.systems.embed import Hybrid

    text = ParallelText.of((source.split(), target.split()) for source, target in sentences(20, 0))
    fitted, loaded = (Hybrid(encoder[1].removeprefix("model="), (4,)) for _ in range(2))
    fitted.context = loaded.context = sharedtask.Context("en-de", ("en", "de"), text[:0], tmp_path)
    fitted.fit(sharedtask.Training(text, text[-2:], Links.of([[(0, 1), (0, 99), (-1, 0)], []])))
    fitted.save(tmp_path)
    loaded.load(tmp_path)
    assert loaded.correction is None
    assert loaded.predict(text).digest() == fitted.predict(text).digest()
    assert [link[:2] for link in loaded.predict(text)[0]] == [(i, i) for i in range(6)]


@pytest.mark.parametrize("system", ["embed", "hybrid"])
@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--track limited", 1, "sentence-transformers/LaBSE"),
        ("--param model=./absent", 1, 'cannot load the model "./absent"'),
        ("--param layers=-1", 2, "at least 0"),
        ("--param layers=,", 2, "of length 1 or more"),
        ("--param threshold=0", 2, "above 0 and below 1"),
    ],
)
def test_what_cannot_work_is_refused_once_before_any_work(cli, home, system, options, status, message):
    result = cli(f"run --task wordalign --no-log --system {system} {options}", status=status)
    assert result.err.count(message) == 1
    assert not list(home.glob("runs/*"))
