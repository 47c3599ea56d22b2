"""`hmm`, `ibm1` and `ibm2`, on an invented language pair whose links are known."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import sharedtask_wordalign
from sharedtask import InputError
from sharedtask_wordalign.examples import Link, Links, ParallelText
from sharedtask_wordalign.symmetrize import HEURISTICS, symmetrize
from sharedtask_wordalign.systems.statistical import settings, storage
from sharedtask_wordalign.systems.statistical.aligner import Aligner
from sharedtask_wordalign.systems.statistical.calibration import fitted_threshold

PREDICT = "predict --task wordalign"


def invent(count, seed=0):
    """Phrases of an adjective and a noun, which the target language swaps. Its words look nothing like the source's."""
    random = np.random.default_rng(0)
    english, foreign = (["".join(random.choice(list(abc), 6)) for _ in range(900)] for abc in ("abcdefgh", "nopqrstu"))
    random, pairs, links = np.random.default_rng(seed + 1), [], []
    for _ in range(count):
        words = (random.integers(450, size=(random.integers(2, 9), 2)) + np.array([0, 450])).ravel()
        pairs.append(([english[word] for word in words], [foreign[words[i ^ 1]] for i in range(len(words))]))
        links.append([(i, i ^ 1) for i in range(len(words))])
    return pairs, Links.of(links)


def as_file(pairs):
    return "".join(" ||| ".join(map(" ".join, pair)) + "\n" for pair in pairs).encode()


def parse(output):
    return Links.of([tuple(map(int, link.split("-"))) for link in line.split()] for line in output.splitlines())


def f_score(found, gold):
    return 2 * np.isin(found.keys(), gold.keys()).sum() / (len(found.source) + len(gold.source))


@pytest.fixture(scope="module")
def corpus():
    return invent(1500)


@pytest.fixture(scope="module")
def text(corpus):
    return ParallelText.of(corpus[0])


@pytest.fixture(scope="module")
def aligner(text):
    return Aligner.fit([text])


@pytest.mark.parametrize(("system", "least"), [("hmm", 0.995), ("ibm1", 0.97), ("ibm2", 0.97)])
def test_finds_the_links(cli, write, corpus, system, least):
    found = parse(cli(f"{PREDICT} --system {system} --input", write("text", as_file(corpus[0]))).out)
    assert len(found) == 1500
    assert f_score(found, corpus[1]) > least


def test_ibm1_solves_the_textbook_example(cli, write):
    lines = "das Haus ||| house the\ndas Buch ||| the book\nein Buch ||| a book\n"
    assert cli(f"{PREDICT} --system ibm1 --input", write("text", lines)).out == "0-1 1-0\n0-0 1-1\n0-0 1-1\n"


@pytest.mark.slow
def test_dev_scores(cli, shared):
    run = "run --task wordalign --system hmm --track limited --no-log --format json --subset ro-en,en-iu --data"
    scores = cli(run, shared / "data/wordalign").json["subsets"]
    assert scores["ro-en"]["aer"] <= 25
    assert scores["en-iu"]["aer"] <= 9


@pytest.mark.parametrize("large", [False, True])
def test_links_depend_on_the_seed_and_not_on_threads(monkeypatch, large):
    pairs, gold = invent(6000)
    text = ParallelText.of(pairs)
    if large:
        hurried = settings.settings_for("hmm", 10**9)._replace(schedule=settings.Schedule(sample=2, budget=1))
        monkeypatch.setattr(f"{Aligner.__module__}.settings_for", lambda model, cells: hurried)
    runs = [(1, 1), (1, 3), (2, 1)]
    one, three, other = (Aligner.fit([text], seed=seed, threads=threads).links(text) for seed, threads in runs)
    assert one.digest() == three.digest()
    assert np.array_equal(one.confidence, three.confidence)
    assert not np.array_equal(one.confidence, other.confidence)
    assert f_score(one, gold) > 0.995


def test_a_pair_is_aligned_alike_in_any_company(aligner, text):
    rows = np.arange(1499, 0, -7)
    assert list(aligner.links(text.take(rows))) == list(aligner.links(text).take(rows))


def test_posteriors_are_distributions_of_their_own_direction(aligner, corpus):
    source, target = corpus[0][0]
    text = ParallelText.of([(source, target[:-2]), ([], target), (source * 300, target * 290), ([], [])])
    both = list(aligner.posteriors(text))
    for (forward, reverse), pair in zip(both, text, strict=True):
        assert forward.shape == reverse.shape == (len(pair.source), len(pair.target))
        assert (forward >= 0).all() and (forward.sum(axis=0) < 1.001).all()
        assert (reverse >= 0).all() and (reverse.sum(axis=1) < 1.001).all()
    assert both[0][0][1, 0] > 0.9 and both[0][1][1, 0] > 0.9
    assert both[2][0][-100:, -100:].sum() > 10


def test_each_direction_gives_a_word_one_link_and_heuristics_merge_them(cli, write, corpus):
    path = write("text", as_file((source + source[-1:], target[:1] + target) for source, target in corpus[0][:400]))

    def links(decode):
        return parse(cli(f"{PREDICT} --system hmm --param decode={decode} --input", path).out)

    forward, reverse = links("forward"), links("reverse")
    for sentences, chooser in ((forward, 1), (reverse, 0)):
        assert all(len({link[chooser] for link in one}) == len(one) for one in sentences)
        assert any(len({link[1 - chooser] for link in one}) < len(one) for one in sentences)
    for heuristic in HEURISTICS:
        assert links(heuristic).digest() == symmetrize(forward, reverse, heuristic).digest()


def test_confidence_gives_the_label(aligner, corpus):
    links = aligner.links(ParallelText.of((source, target[::-1]) for source, target in corpus[0]), 0.05)
    assert 0.05 <= links.confidence.min() < 0.1 and links.confidence.max() <= 1
    assert links.confidence[~links.sure].max() < 0.8 <= links.confidence[links.sure].min()


def test_unknown_words_are_aligned_by_spelling(aligner):
    pair = ["Picasso", "1881", "Barcelona"], ["Барселона", "1881", "Пикассо"]
    assert [link[:2] for link in aligner.links(ParallelText.of([pair]))[0]] == [(0, 2), (1, 1), (2, 0)]


def test_an_article_joins_its_noun(corpus):
    pairs = [
        (["the", *source], target) if row % 2 else (source, target) for row, (source, target) in enumerate(corpus[0])
    ]
    text = ParallelText.of(pairs)
    links = Aligner.fit([text]).links(text)[1::2]
    assert np.mean([(0, 1, False) in [link[:3] for link in sentence] for sentence in links]) > 0.9


def test_gold_moves_the_threshold(aligner, corpus):
    text = ParallelText.of((source, target[::-1]) for source, target in corpus[0])
    for density in (0.2, 0.85):
        gold = Links.of([Link(*link[:2]) for link in sentence] for sentence in aligner.links(text, density))
        assert fitted_threshold(aligner, text, gold) == pytest.approx(density, abs=0.08)
        only_probable = Links(gold.offsets, gold.source, gold.target, ~gold.is_sure)
        assert fitted_threshold(aligner, text, only_probable) == fitted_threshold(aligner, text, gold)
    assert fitted_threshold(aligner, text[:1], gold[:1]) == aligner.threshold


@pytest.mark.parametrize("system", ["hmm", "ibm1", "ibm2"])
def test_odd_lines_keep_their_places(cli, write, corpus, system):
    pairs, gold = corpus
    long = [[word for pair in pairs[:250] for word in pair[side]][:2000] for side in (0, 1)]
    odd = [
        ([], ["x"]),
        (["x"], []),
        ([], []),
        long,
        (long[0], ["x"]),
        (["a\xa0b", "\U0001f600" * 999], ["İ", "\u0301"]),
    ]
    path = write("text", as_file(odd) + b"\n" + as_file(pairs))
    found = parse(cli(f"{PREDICT} --system {system} --input", path).out)
    assert len(found) == 7 + len(pairs)
    for links, (source, target) in zip(found[:7], [*odd, ([], [])], strict=True):
        assert all(0 <= link.source < len(source) and 0 <= link.target < len(target) for link in links)
    assert f_score(found[7:], gold) > 0.97
    if system == "hmm":
        assert f_score(found[3:4], Links.of([[(i, i ^ 1) for i in range(2000)]])) > 0.95


@pytest.mark.parametrize("content", ["", "\n\n", "a ||| \n ||| b\n"])
def test_an_empty_corpus_is_refused(cli, write, content):
    assert "empty" in cli(f"{PREDICT} --system hmm --input", write("text", content), status=1).err


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ("decode=gdfa", "grow-diag"),
        ("threshold=0", "at least 0.01 and at most 1"),
        ("decode=union --param threshold=0.5", "no threshold"),
    ],
)
def test_bad_parameters(cli, write, params, message):
    assert message in cli(f"{PREDICT} --system hmm --param {params} --input", write("t", "a ||| b\n"), status=2).err


def test_a_saved_model_aligns_new_text_without_the_corpus(cli, write, corpus, tmp_path):
    path = write("text", as_file(corpus[0]))
    cli("train --task wordalign --system hmm --out model --input", path)
    direct = cli(f"{PREDICT} --system hmm --input", path).out
    assert cli(f"{PREDICT} --model model --input", path).out == direct
    path.unlink()
    pairs, gold = invent(100, seed=5)
    assert f_score(parse(cli(f"{PREDICT} --model model --input", write("new", as_file(pairs))).out), gold) > 0.99
    assert cli(f"{PREDICT} --model model --input", write("blank", "a ||| \n")).out == "\n"


@pytest.mark.parametrize("damage", ["format", "words", "truncated", "missing"])
def test_a_damaged_model_is_refused(aligner, tmp_path, damage):
    storage.save(aligner, None, tmp_path)
    description, arrays = tmp_path / "aligner.json", tmp_path / "aligner.npz"
    changes = {"format": {"format": 99}, "words": {"source": [["a"]] * 4}}.get(damage, {})
    description.write_text(json.dumps(json.loads(description.read_text()) | changes))
    if damage == "truncated":
        arrays.write_bytes(arrays.read_bytes()[:5000])
    if damage == "missing":
        arrays.unlink()
    with pytest.raises(InputError, match="format 99" if damage == "format" else "damaged"):
        storage.load(tmp_path, 1, print)


@pytest.mark.slow
def test_a_read_only_installation_compiles_once(spawn, write, tmp_path):
    package = tmp_path / "site/sharedtask_wordalign"
    shutil.copytree(Path(sharedtask_wordalign.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in the folder's place stops root too.
    (package / "systems/statistical/__pycache__").touch()
    user = tmp_path / "user"
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= {"PYTHONPATH": str(package.parent), "HOME": str(user), "XDG_CACHE_HOME": str(user)}
    path = write("text", "das Haus ||| the house\n")

    def compiled():
        return {file: file.stat().st_mtime_ns for file in user.rglob("*.nbc")}

    first = spawn(f"{PREDICT} --system hmm --input", path, env=environment)
    assert "Compiling" in first.err and first.out == "0-0 1-1\n"
    files = compiled()
    second = spawn(f"{PREDICT} --system ibm2 --param decode=union --input", path, env=environment)
    assert "Compiling" not in second.err and second.out == first.out
    assert files and compiled() == files
