"""`ranker`, on generated text whose right answers follow from a few habits, and on the real data."""

import io
import json
import random
import re
import subprocess
import sys
import tarfile
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
from wordfreq import top_n_list

import sharedtask
from sharedtask.testing import check_system
from sharedtask_lexnorm.systems.ranker import Ranker
from sharedtask_lexnorm.systems.ranker.training import in_passages

PREDICT = "predict --task multilexnorm"
HELD_OUT = {"dancing", "eating", "bridge", "station"}
WORDS = [
    word for word in top_n_list("en", 6000) if re.fullmatch("[a-z]*[aeiou][a-z]{4,}", word) and word not in HELD_OUT
]
VERBS, NOUNS = ([word for word in WORDS if word.endswith("ing") == wanted] for wanted in (True, False))


def habits(count, seed):
    """Writers drop the g of -ing, stretch vowels, abbreviate, split a compound and leave out the first capital."""
    choose = random.Random(seed)
    for number in range(count):
        verb, noun = choose.choice(VERBS), choose.choice(NOUNS)
        stretched = noun.replace(vowel := next(c for c in noun if c in "aeiou"), vowel * choose.randint(3, 5), 1)
        sentence = [choose.choice([("u", "You"), ("we", "We"), ("They", "They")]), ("r", "are")]
        sentence += [(choose.choice([verb[:-1], verb]), verb), ("near", "near"), ("the", "the")]
        sentence += [(choose.choice([noun, stretched]), noun)]
        sentence += choose.choice([[("to", "tonight"), ("night", "")], [("btw", "by the way")], [], []])
        yield [*sentence, (f"@user{number}", f"@user{number}")]


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    path = tmp_path_factory.mktemp("habits") / "train.norm"
    path.write_text("".join("".join(f"{r}\t{n}\n" for r, n in sentence) + "\n" for sentence in habits(200, 0)))
    return path


@pytest.fixture(scope="module")
def model(training):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHAREDTASK_HOME", str(training.with_name("home")))
        return sharedtask.train(
            "multilexnorm", "ranker", training.with_name("model"), inputs=training, subsets="en"
        ).path


def test_it_applies_what_it_learned_to_words_that_it_never_saw(cli, model, write):
    text = write("text", "u r dancin near the briiiidge to night btw\n\nwe r eatin near the station\n")
    expected = "You are dancing near the bridge tonight by the way\n\nWe are eating near the station\n"
    assert cli(PREDICT, "--model", model, "--input", text).out == expected


def test_mentions_hashtags_and_addresses_stay(cli, model, write):
    kept = "@walkin #walkin #sooooo http://t.co/walkin www.gaaaarden.org walkin@example.org"
    out = cli(PREDICT, "--model", model, "--input", write("text", f"we r walkin {kept}\n")).out
    assert out == f"We are walking {kept}\n"


def test_they_change_where_training_changes_them(cli, write):
    train = write("t.norm", "".join(f"hi\thi\n@name{number}\t[mention]\n\n" for number in range(200)))
    out = cli(f"{PREDICT} --system ranker --subset xx --train", train, "--input", write("text", "hi @other\n")).out
    assert out == "hi [mention]\n"


def test_each_token_has_a_confidence_and_a_change_needs_enough(cli, model, write):
    command = (PREDICT, "--model", model, "--input", write("text", "we r dancin\n"))
    rows = [line.split("\t") for line in cli(*command, "--option=confidence=true").out.strip().splitlines()]
    assert [row[1] for row in rows] == ["We", "are", "dancing"]
    assert all(0.5 < float(row[2]) <= 1 for row in rows)
    assert cli(*command, "--param=min_confidence=1").out == "we r dancin\n"
    assert "min_confidence takes" in cli(*command, "--param=min_confidence=2", status=2).err


@pytest.fixture(scope="module")
def tweets(training):
    """A model of a corpus in lower case, in which some proper words and letters always change."""
    slang = {"da": "the", "n": "and", "bc": "because", "cause": "because", "dont": "don't", "don't": "don't"}
    choose = random.Random(0)
    sentences = [[*sentence, choose.choice([*slang.items()])] for sentence in habits(200, 0)]
    path = training.with_name("tweets.norm")
    path.write_text("".join("".join(f"{r}\t{n}\n" for r, n in sentence) + "\n" for sentence in sentences).lower())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHAREDTASK_HOME", str(training.with_name("home")))
        return sharedtask.train("multilexnorm", "ranker", inputs=path, subsets="en")


@pytest.mark.parametrize("line", [
    "The root cause of the flood was never found .",
    "The bridge was built in 300 BC",
    "Da Nang is near the station",
    "we are near Da Nang",
    "with n = 20",
    "we don’t",
])  # fmt: skip
def test_it_leaves_edited_text_names_and_variables_alone(tweets, line):
    assert tweets.predict([line.split()]) == [line.split()]


@pytest.mark.parametrize(("line", "expected"), [
    ("we r near da bridge n da station cause", "we are near the bridge and the station because"),
    ("They r dancin cause u r near .", "They are dancing because you are near ."),
    ("u r dancin BC", "you are dancing BECAUSE"),
])  # fmt: skip
def test_it_changes_the_same_words_in_noisy_text(tweets, line, expected):
    assert tweets.predict([line.split()]) == [expected.split()]


def test_edited_text_changes_on_request_or_where_training_is_like_it(cli, tweets, write):
    line = "They are walking near the bridge of the old station every day cause we are near the garden ."
    command = ("--input", write("text", line))
    tweets.save("tweets")
    assert "because" not in cli(PREDICT, *command, "--model=tweets").out
    assert "because" in cli(PREDICT, *command, "--model=tweets", "--param=spare_edited=false").out
    train = write("t.norm", "We\tWe\nleft\tleft\ncause\tbecause\n.\t.\n\n" * 20)
    assert "because" in cli(PREDICT, *command, "--system=ranker", "--subset=en", "--train", train).out


def test_a_users_lists_overrule_it(cli, model, write):
    write("keep.txt", "\ufeffdancin\r\n\r\nnight\r\nBriiiidge\r\n".encode())
    write("replace.tsv", "btw\tincidentally\nnear the\tby a\nsta\tmain station\t\n")
    text = write("text", "u r dancin near the briiiidge to night BTW\nwe r Dancin near Briiiidge Sta\n")
    out = cli(PREDICT, "--model", model, "--input", text, "--param=keep=keep.txt", "--param=replace=replace.tsv").out
    assert out == "You are dancin by a bridge to night INCIDENTALLY\nWe are Dancin near Briiiidge Main station\n"


def test_a_replacement_reaches_inside_punctuation_but_not_into_numbers_or_emoticons(model, write):
    loaded = sharedtask.load(model, params={"replace": str(write("replace.tsv", "2\tto\nd\tthe\n"))})
    assert loaded.predict([["we", "(2),", "-2", "2%", "$2", ":D"]])[0][1:] == ["(to),", "-2", "2%", "$2", ":D"]
    with pytest.raises(sharedtask.UsageError, match="not a file"):
        sharedtask.load(model, params={"keep": "~nobody-at-all/keep.txt"})


def test_a_new_capital_leaves_the_writers_apostrophe(model):
    assert sharedtask.load(model).predict([["we’re", "near", "the", "bridge"]])[0][0] == "We’re"


def test_a_saved_model_has_a_copy_of_the_lists(cli, write):
    train, keep = write("t.norm", "u\tyou\nr\tare\n\n" * 9), write("keep.txt", "u\n")
    cli("train --task multilexnorm --system ranker --subset xx --out saved --param keep=keep.txt --train", train)
    keep.write_text("r\n")
    assert cli(PREDICT, "--model=saved", "--input", write("text", "u r\n")).out == "you r\n"
    keep.unlink()
    assert sharedtask.load("saved").predict([["(u),", "u", "r"]]) == [["(u),", "u", "are"]]
    assert sharedtask.load("saved", params={"keep": None}).predict([["u", "r"]]) == [["you", "are"]]


@pytest.mark.parametrize(("keep", "replace", "status", "message"), [
    (None, "", 2, "keep names keep.txt, which is not a file"),
    ("ok\nu\tyou\n", "", 1, "keep.txt:2: .* holds a tab"),
    ("", "u you\n", 1, "replace.tsv:1: expected a word and its replacement"),
    ("", "u\t\n", 1, "replace.tsv:1: expected a word and its replacement"),
    ("", '"u"\t"you"\n', 1, "replace.tsv:1: .* stands in quotes"),
    ("", "u\tyou\n\nu\tyour\n", 1, "replace.tsv:3: .* already has the replacement"),
    ("u\n", "u\tyou\n", 2, "kept in keep.txt, and replaced in replace.tsv"),
    ("café\n".encode("latin-1"), "", 1, "keep.txt:1: this is not UTF-8"),
])  # fmt: skip
def test_a_bad_list_is_refused(cli, model, write, keep, replace, status, message):
    if keep is not None:
        write("keep.txt", keep)
    write("replace.tsv", replace)
    command = f"{PREDICT} --param keep=keep.txt --param replace=replace.tsv --model"
    assert re.search(message, cli(command, model, "--input", write("text", "u\n"), status=status).err)


def test_a_saved_model_is_small_and_gives_what_it_gave_before_saving(tweets, tmp_path):
    text = [[raw for raw, _ in sentence] for sentence in habits(20, 1)]
    tweets.save(tmp_path / "saved")
    assert sum(path.stat().st_size for path in tmp_path.glob("saved/*/*")) < 6e6
    lines = list(map(" ".join, text))
    assert sharedtask.load(tmp_path / "saved").annotate(lines) == tweets.annotate(lines)


def test_odd_tokens_pass_through(cli, model, write):
    odd = [
        "x" * 200_000,
        "ab" * 50_000,
        "😀" * 3000,
        "👩‍👩‍👧",
        "привет你好नमस्ते",
        "\u200b",
        "a\u0301" * 40,
        "İß",
        "\x01\x02",
    ]
    lines = [" ".join(odd), "", *odd, " ".join(["near"] * 20_000)]
    out = cli(PREDICT, "--model", model, "--input", write("odd", "\n".join(lines).encode())).out.split("\n")
    assert len(out) == len(lines) + 1
    assert out[0].split(" ")[2:5] == odd[2:5]
    assert (out[1], out[-2].lower()) == ("", lines[-1])


def test_a_saved_model_answers_a_pipe_line_by_line(model):
    command = [sys.executable, "-m", "sharedtask", *PREDICT.split(), "--model", model]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for line, expected in [("u r walkin\n", "You are walking\n"), ("we r singin\n", "We are singing\n")]:
            process.stdin.write(line)
            process.stdin.flush()
            assert process.stdout.readline() == expected


@pytest.mark.parametrize("settings", ["--subset xx", "--subset en --param word_lists=false"])
def test_it_learns_without_a_lexicon(cli, training, write, settings):
    text = write("text", "u r dancin near the gaaaaaaarden\n")
    out = cli(f"{PREDICT} --system ranker {settings} --train", training, "--input", text).out
    assert out == "You are dancing near the garden\n"


@pytest.mark.parametrize(("sentences", "breaks"), [(200, []), (200, [1, 2, 3, 4, 5, 6, 7]), (200, [100]), (30, [])])
def test_it_learns_from_text_with_few_or_no_sentence_breaks(cli, write, sentences, breaks):
    lines = ["".join(f"{r}\t{n}\n" for r, n in sentence) for sentence in habits(sentences, 0)]
    for number in breaks:
        lines[number] += "\n"
    text = write("text", "u r dancin near the briiiidge to night " * 100)
    out = cli(f"{PREDICT} --system ranker --subset en --train", write("t.norm", "".join(lines)), "--input", text).out
    assert out.lower() == "you are dancing near the bridge tonight " * 100 + "\n"


def test_passages_keep_merges_and_ordinary_sentences_whole():
    text = [["to", "night", "!"] * 1000, ["a"] * 256, []]
    gold = [["tonight", "", "!"] * 1000, ["a"] * 256, []]
    passages, normalized = in_passages(text, gold)
    assert passages[-2:] == text[1:]
    assert all(128 <= len(passage) <= 256 and passage[0] for passage in normalized[:-2])
    assert [*chain(*passages)] == [*chain(*text)] and [*chain(*normalized)] == [*chain(*gold)]


@pytest.mark.slow
def test_it_far_beats_mfr_on_a_historical_corpus_without_breaks(shared, write):
    for split in ("train", "dev"):
        path = write(f"one/de/{split}.norm", (shared / f"data/histnorm/german-anselm.{split}.txt").read_bytes())
    mfr, ranker = (sharedtask.run("multilexnorm", name, data=path.parents[1], log=False) for name in ("mfr", "ranker"))
    assert mfr.overall["err"] == pytest.approx(62.25, abs=0.005)
    assert ranker.overall["err"] > 80


@pytest.mark.slow
def test_it_declares_its_word_lists(cli):
    run = "run --task multilexnorm --system ranker --subset en --no-log --format json"
    assert "wordfreq" in cli(run).json["resources"][0]
    assert cli(run, "--param=word_lists=false").json["resources"] == []


@pytest.mark.parametrize("train", ["u\tyou\n", "ok\tok\n", "A\ta\n\nb\t\nc\tc\n"])
def test_a_tiny_training_set_is_enough_to_run(cli, write, train):
    command = f"{PREDICT} --system ranker --subset en --train"
    assert cli(command, write("t.norm", train), "--input", write("text", "water\n")).out == "water\n"


def test_it_keeps_the_contract_of_a_system():
    assert check_system("ranker", "multilexnorm-2026")["err"] > 30


@pytest.mark.parametrize(("name", "content", "message"), [
    ("ranker.json", json.dumps({"format": 99}).encode(), "format 99"),
    ("ranker.json", b'{"format": 1, "model": {}}', "damaged"),
    ("ranker.npz", b"PK", "damaged"),
])  # fmt: skip
def test_a_damaged_model_is_refused(cli, model, write, tmp_path, name, content, message):
    for path in filter(lambda path: path.is_file(), model.rglob("*")):
        write(f"copy/{path.relative_to(model)}", content if path.name == name else path.read_bytes())
    assert message in cli(PREDICT, "--model=copy", "--input", write("text", "u\n"), status=1).err


@pytest.fixture(scope="module")
def small_model(training):
    """Its description and its arrays. Without word lists it loads in a moment."""
    folder = training.with_name("small")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHAREDTASK_HOME", str(training.with_name("home")))
        sharedtask.train("multilexnorm", "ranker", folder, inputs=training, subsets="en", params={"word_lists": False})
    [path] = folder.rglob("ranker.json")
    return path.read_bytes(), path.with_suffix(".npz").read_bytes()


def loaded(write, description, arrays):
    write("ranker.json", description)
    ranker = Ranker(word_lists=False)
    ranker.context = sharedtask.Context("en", ("en",), None, Path())
    ranker.load(write("ranker.npz", arrays).parent)
    return ranker


def outputs(ranker):
    return ranker.predict(sharedtask.Sentences.of(["u r dancin near teh gaaaaarden to night btw".split()]))


def test_a_model_with_a_changed_byte_is_refused_or_gives_the_same(small_model, write):
    choose, expected, refused = random.Random(0), outputs(loaded(write, *small_model)), 0
    for _ in range(40):
        files = [bytearray(content) for content in small_model]
        file = choose.choice(files)
        # A zip file's directory is at its end, and no checksum covers it.
        file[-choose.randint(1, choose.choice([len(file), 2000]))] ^= 1 << choose.randrange(8)
        try:
            assert outputs(loaded(write, *map(bytes, files))) == expected
        except sharedtask.InputError:
            refused += 1
    assert refused > 25


DAMAGES = {
    "cut short": lambda array, at: array[..., :-1],
    "another type": lambda array, at: np.zeros_like(array, np.int16),
    "another shape": lambda array, at: array[None],
    "out of range": lambda array, at: np.where(at, np.array(np.nan if array.dtype.kind == "f" else 2**31 - 1), array),
}
INDEXES = {"children", "child_counts", "letters", "sizes", "offsets", "codes", "roots", "depths", "features", "lefts"}


def arrays_in(structure, name=""):
    """Each array's field, and its name in the file."""
    if isinstance(structure, str) and structure.isdigit():
        yield name, structure
    elif isinstance(structure, dict) and name not in ("seen", "alike", "forms", "placeholders"):
        for field, value in structure.items():
            yield from arrays_in(value, field)
    elif name == "own":
        for trie in structure:
            yield from arrays_in(trie)


@pytest.fixture(scope="module")
def first_format():
    """A model that the release saved, like `small_model`."""
    with tarfile.open(Path(__file__).parents[2] / "released/stored.tar.xz") as archive:
        return [archive.extractfile(f"./models/ranker-alone/en/ranker.{end}").read() for end in ("json", "npz")]


def without_digest(model):
    """As the first release saved it, so that only the arrays' own checks stand before the kernels."""
    description = json.loads(model[0])
    description.pop("digest", None)
    return description, dict(np.load(io.BytesIO(model[1])))


def saved(description, arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return json.dumps(description).encode(), file.getvalue()


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("fixture", ["small_model", "first_format"])
def test_a_damaged_array_never_reaches_a_kernel(request, fixture, write, damage):
    model = request.getfixturevalue(fixture)
    description, arrays = without_digest(model)
    assert outputs(loaded(write, *saved(description, arrays))) == outputs(loaded(write, *model))
    fields, choose = list(arrays_in(description["model"])), np.random.default_rng(0)
    assert len(fields) == len(arrays)
    for field, name in fields:
        array = arrays[name]
        if damage == "out of range" and field not in INDEXES and array.dtype.kind != "f":
            continue  # any number is a hash or a frequency
        at = np.arange(array.size).reshape(array.shape) == choose.integers(array.size)
        damaged = DAMAGES[damage](array, at)
        if damage == "out of range":
            damaged = damaged.astype(array.dtype)
        with pytest.raises(sharedtask.InputError, match="damaged"):
            loaded(write, *saved(description, arrays | {name: damaged}))


@pytest.mark.parametrize("table", ["spelling", "sums"])
def test_a_full_hash_table_is_refused_since_a_search_would_never_end(first_format, write, table):
    description, arrays = without_digest(first_format)
    name = dict(arrays_in(description["model"]))[table]
    with pytest.raises(sharedtask.InputError, match="damaged"):
        loaded(write, *saved(description, arrays | {name: np.ones_like(arrays[name])}))


@pytest.mark.parametrize("change", [{"dotless": 3}, {"own": []}, {"common": [""]}, {"common": [1]}, {"english": None}])
def test_a_damaged_description_is_refused(small_model, write, change):
    description, arrays = without_digest(small_model)
    description["model"]["lexicon"] |= change
    with pytest.raises(sharedtask.InputError, match="damaged"):
        loaded(write, *saved(description, arrays))


@pytest.mark.slow
def test_it_beats_mfr_on_real_data_and_repeats_itself(shared):
    def scores(task, system, subsets, **settings):
        run = sharedtask.run(task, system, data=shared / "data" / task, subsets=subsets, log=False, **settings)
        return {subset: row["err"] for subset, row in run.subsets.items()}

    ranker = scores("multilexnorm", "ranker", "de,en,nl")
    assert ranker["de"] > 57 and ranker["en"] > 69 and ranker["nl"] > 54
    assert scores("multilexnorm", "ranker", "de", jobs=1) == {"de": ranker["de"]}
    new, baseline = (scores("multilexnorm-2026", system, "ja,ko") for system in ("ranker", "mfr"))
    assert all(new[subset] > baseline[subset] for subset in new)
