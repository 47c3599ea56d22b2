"""`ranker-lm`, with a real small masked language model."""

import os
import random
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import sharedtask

torch = pytest.importorskip("torch")
pytest.importorskip("transformers")
pytestmark = pytest.mark.neural

MODEL = "distilbert/distilbert-base-uncased"
PREDICT = "predict --task multilexnorm"
# Model-written. "2" is "two" or "to", and only the meaning of the next word tells which.
THINGS = "dogs cats cars books houses apples friends boys girls shoes chairs birds horses tickets rooms pens".split()
ACTIONS = "eat sleep go swim leave stay win sing learn write cry die pay speak listen sit".split()


@pytest.fixture(scope="module")
def reader():
    from sharedtask_lexnorm.systems.ranker_lm.reader import Reader

    return Reader(sharedtask.load_pretrained(MODEL, head="masked-lm", device="cpu", precision="float32"))


def ask(reader, sentence, questions):
    from sharedtask_lexnorm.systems.ranker_lm.reader import Question
    from sharedtask_lexnorm.systems.ranker_lm.readings import Readings

    words = sentence.split()
    return Readings(reader).ask(words, np.zeros(len(words)), [Question(*q) for q in questions], lambda *_: None)[0]


def test_a_frame_gives_the_models_own_probability(reader, monkeypatch):
    """When it copies the whole sentence, nothing that it sees has seen the word."""
    from sharedtask_lexnorm.systems.ranker_lm import frames

    monkeypatch.setattr(frames, "LEFT", 99)
    monkeypatch.setattr(frames, "RIGHT", 99)
    [answer] = ask(reader, "the cat sat on the mta .", [(5, 1, "floor")])
    plain = sharedtask.load_pretrained(MODEL, head="masked-lm", device="cpu", precision="float32")
    encoded = plain.tokenizer("the cat sat on the [MASK] .", return_tensors="pt")
    logs = plain.model(input_ids=encoded["input_ids"]).logits[0, 6].log_softmax(0)
    assert answer[0] == pytest.approx(float(logs[plain.tokenizer.convert_tokens_to_ids("floor")]), abs=1e-3)


def test_an_answer_does_not_depend_on_the_other_questions(reader):
    questions = [(1, 1, "cat"), (1, 1, "caterwauling"), (1, 2, "catamaran"), (4, 1, "a"), (5, 1, "floor mat")]
    together = ask(reader, "the kat sat on teh mat", questions)
    for question, answer in zip(questions, together, strict=True):
        assert ask(reader, "the kat sat on teh mat", [question])[0] == pytest.approx(answer, abs=1e-3)


def test_integers_keep_the_answers_and_the_fingerprint(reader):
    from sharedtask_lexnorm.systems.ranker_lm import int8
    from sharedtask_lexnorm.systems.ranker_lm.reader import Reader

    if not int8.is_supported("cpu"):
        pytest.skip("this processor has no AVX2")
    rounded = Reader(sharedtask.load_pretrained(MODEL, head="masked-lm", device="cpu", precision="float32"), True)
    sentence, words = "the kat sat on teh mat", ["cat", "kat", "caterwauling", "dog", "of", "the", "a"]
    questions = [(at, 1, word) for at in (1, 4) for word in words]
    exact, close = (np.array(ask(r.focused_on(words), sentence, questions))[:, 0] for r in (reader, rounded))
    assert not np.array_equal(exact, close)
    assert np.abs(exact - close).mean() < 0.3
    assert np.array_equal(rounded.fingerprint, reader.fingerprint)


def test_integers_do_not_overflow_without_vnni():
    """Each input and weight is at its largest, and one dimension dwarfs the others."""
    code = """if True:
        import torch
        from sharedtask_lexnorm.systems.ranker_lm import int8

        inputs = torch.tensor([[1.0], [-1.0]]).expand(2, 64) * torch.tensor([1.0] * 63 + [100.0])
        weights = torch.tensor([[1.0], [-1.0]]).expand(2, 64) / inputs[0]
        if int8.is_supported("cpu"):
            outputs = int8.Int8Linear(weights, torch.zeros(2), inputs)(inputs)
            torch.testing.assert_close(outputs, inputs @ weights.T, rtol=0.03, atol=0)
    """
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}, check=True)


def test_int8_is_refused_where_it_cannot_run(monkeypatch):
    from sharedtask_lexnorm.systems.ranker_lm import RankerLm

    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "SVE256")
    with pytest.raises(sharedtask.SharedTaskError, match="Use precision=auto"):
        RankerLm.check({"model": MODEL, "device": "cpu", "precision": "int8"})


def test_the_model_proposes_a_word_that_fits_and_looks_alike():
    from sharedtask_lexnorm.systems.ranker.lexicon import Lexicon
    from sharedtask_lexnorm.systems.ranker.tokens import Tokens
    from sharedtask_lexnorm.systems.ranker_lm.language_model import LanguageModel
    from sharedtask_lexnorm.systems.ranker_lm.readings import Source

    lexicon = Lexicon.of(("en",), True)
    model = LanguageModel(Source(MODEL, "cpu", "auto", ("en",)), sharedtask.Context("en", (), None, None))
    suggested = model.suggest(Tokens.of(["i am so tiard , i need to sleep .".split()], lexicon), lexicon)
    assert max(suggested[3], key=suggested[3].get) == "tired"
    assert sum(map(bool, suggested)) == 1


def test_it_chooses_by_meaning_where_the_ranker_cannot_and_a_saved_model_does_too(cli, write, tmp_path):
    choose = random.Random(0)

    def sentences(things, actions, times):
        cases = [("two", word) for word in things] + [("to", word) for word in actions]
        return [
            [choose.choice(["i", "we", "they"]), choose.choice(["want", "need", "have"]), norm, word, "."]
            for norm, word in cases
            for _ in range(times)
        ]

    def raw(sentence):
        return [*sentence[:2], "2", *sentence[3:]]

    train, test = sentences(THINGS[:10], ACTIONS[:10], 8), sentences(THINGS[10:], ACTIONS[10:], 1)
    rows = ("".join(f"{r}\t{n}\n" for r, n in zip(raw(s), s, strict=True)) + "\n" for s in train)
    write("train.norm", "".join(rows))
    odd = ["", "😀 \u200b [MASK] <s> " + "x" * 5000, " ".join(["we want 2 eat ."] * 200)]
    write("text", "\n".join([*(" ".join(raw(sentence)) for sentence in test), *odd]).encode())
    cli("train --task multilexnorm --system ranker-lm --subset en --input train.norm --out m", f"--param=model={MODEL}")
    lines = cli(f"{PREDICT} --model m --input text").out.splitlines()
    assert [line.split() for line in lines[: len(test)]] == test
    assert lines[len(test) :] == [*odd[:2], odd[2].replace("2", "to")]
    plain = cli(f"{PREDICT} --system ranker --subset en --train train.norm --input text").out.splitlines()
    assert [line.split() for line in plain[: len(test)]] != test

    other = sharedtask.load_pretrained(MODEL, head="masked-lm", layers=2, device="cpu", precision="float32")
    for part in (other.model, other.tokenizer):
        part.save_pretrained(tmp_path / "other")
    assert "another language model" in cli(f"{PREDICT} --model m --input text --param model=./other", status=1).err


def test_a_saved_model_is_read_in_integers_only_if_it_was_trained_so(tmp_path):
    from sharedtask_lexnorm.systems.ranker_lm import int8
    from sharedtask_lexnorm.systems.ranker_lm.language_model import LanguageModel
    from sharedtask_lexnorm.systems.ranker_lm.readings import Source

    def at(precision):
        return LanguageModel(Source(MODEL, "cpu", precision, ()), sharedtask.Context("en", (), None, None))

    without_reranker = SimpleNamespace(cascade=SimpleNamespace(reranker=None), capitals=None)
    for trained_at, in_int8 in (("auto", int8.is_supported("cpu")), ("float32", False)):
        at(trained_at).save(tmp_path)
        loaded = at("auto")
        loaded.load(tmp_path, without_reranker)
        assert loaded.readings.reader.in_int8 == in_int8


def test_the_shortlist_is_stricter_only_where_enough_places_are_left():
    from sharedtask_lexnorm.systems.ranker.cascade import Options, _least_odds
    from sharedtask_lexnorm.systems.ranker_lm.settings import RERANKING

    def odds_for(rivals):
        places = np.arange(2 * len(rivals)) // 2
        keeps = np.arange(len(places)) % 2 == 0
        options = Options(*[None] * len(Options._fields))._replace(places=places, keeps=keeps)
        return _least_odds(options, np.where(keeps, 0, np.log(rivals)[places]), RERANKING)

    assert odds_for([0.1] * 2000) == 0.02
    assert odds_for([0.1] * 1000 + [0.007] * 1000) == 0.005
    assert odds_for([0.1] * 1999) == 0.002


def test_it_learns_from_text_without_sentence_breaks(cli, write):
    rows = [f"we\twe\nwant\twant\n2\ttwo\n{word}\t{word}\n.\t.\n" for word in THINGS[:10]]
    rows += [f"we\twe\nwant\twant\n2\tto\n{word}\t{word}\n.\t.\n" for word in ACTIONS[:10]]
    write("train.norm", "".join(random.Random(0).choices(rows, k=120)))
    write("text", "we want 2 horses . we want 2 speak . " * 20)
    out = cli(f"{PREDICT} --system ranker-lm --subset en --train train.norm --input text", f"--param=model={MODEL}").out
    assert out.split() == ("we want two horses . we want to speak . " * 20).split()


def test_a_run_declares_the_model_and_cross_validates(cli):
    result = cli("run --task multilexnorm --system ranker-lm --no-log --format json", f"--param=model={MODEL}").json
    assert result["resources"][-1] == MODEL
    assert result["complete"] and min(row["err"] for row in result["subsets"].values()) > 50


def test_a_model_that_cannot_be_used_is_refused_before_any_work(cli, home):
    assert "no such folder" in cli("run --task multilexnorm --system ranker-lm --param model=./none", status=1).err
    assert not (home / "runs").exists()
