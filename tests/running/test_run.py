import json
from pathlib import Path

import pytest

import sharedtask

RUN = "run --task multilexnorm --no-log --format json --system"
SPY = """
    import json, os, pickle
    import sharedtask

    class Spy(sharedtask.System):
        def __init__(self, notes: str, word: str = "", repeat: int = 1):
            self.notes, self.word = notes, word * repeat

        def fit(self, train):
            self.train = train

        def predict(self, inputs):
            trains = self.train if self.joint else {self.context.subset: self.train}
            c = self.context
            seen = {
                "subset": c.subset, "languages": c.languages, "seed": c.seed, "threads": c.threads, "word": self.word,
                "inputs": list(inputs), "context": list(c.inputs), "worker": os.getpgrp(),
                "work": c.work_dir.is_dir(),
                "train": {name: list(train) for name, train in trains.items()}, "omp": os.environ["OMP_NUM_THREADS"],
                "reachable": pickle.dumps([self.train, inputs, c.inputs, c.task]).decode("latin-1"),
            }
            with open(self.notes, "a") as notes:
                notes.write(json.dumps(seen) + "\\n")
            return inputs

    class Joint(Spy):
        joint = True

    class Serial(Spy):
        serial = True

    class Pretrained(Spy):
        trained_on_task_data = True
"""


@pytest.fixture
def spy(cli, write, tmp_path):
    """Runs a system that notes all that it gets, on `aa` with a dev set and `bb` without one."""
    write("spy.py", SPY)
    for subset, split, count in (("aa", "train", 3), ("aa", "dev", 2), ("aa", "test", 1), ("bb", "train", 23)):
        write(
            f"data/{subset}/{split}.norm",
            "".join(f"{subset}{split}{n}\t<{subset}{split}{n}>\n\n" for n in range(count)),
        )

    def run(name, *rest):
        notes = tmp_path / "notes"
        notes.write_text("")
        result = cli(RUN, f"spy.py:{name}", "--data", "data", "--param", f"notes={notes}", *rest).json
        return result, [json.loads(line) for line in notes.read_text().splitlines()]

    return run


@pytest.mark.parametrize("name", ["Spy", "Joint"])
def test_folds_are_contiguous_and_no_system_can_reach_the_gold_of_what_it_predicts(spy, name):
    result, calls = spy(name)
    folds = sorted((call["inputs"] for call in calls if call["subset"] == "bb"), key=lambda f: int(f[0][0][7:]))
    assert [len(fold) for fold in folds] == [2] * 9 + [5]
    assert [sentence[0] for fold in folds for sentence in fold] == [f"bbtrain{n}" for n in range(23)]
    for call in calls:
        assert call["context"] == call["inputs"]
        assert all(f"<{sentence[0]}>" not in call["reachable"] for sentence in call["inputs"])
        assert "<aatrain0>" in call["reachable"] or "<bbtrain" in call["reachable"]
        assert len(call["train"][call["subset"]]) == (3 if call["subset"] == "aa" else 23 - len(call["inputs"]))
        assert set(call["train"]) == ({"aa", "bb"} if name == "Joint" else {call["subset"]})
    assert result["results"]["bb"]["protocol"] == "10-fold"


def test_context_parameters_per_subset_and_threads(spy):
    _, calls = spy("Spy", "--seed", 7, "--jobs", 2, "--param", "word=x", "--param", "bb:repeat=3")
    assert {(c["subset"], *c["languages"], c["word"], c["seed"], c["work"]) for c in calls} == {
        ("aa", "aa", "x", 7, True),
        ("bb", "bb", "xxx", 7, True),
    }
    assert all(call["omp"] == str(call["threads"]) for call in calls)
    assert len({call["worker"] for call in spy("Serial", "--jobs", 2)[1]}) == 1


def test_holdout_and_skip(spy):
    held, calls = spy("Spy", "--no-dev", "holdout")
    assert [len(call["inputs"]) for call in calls if call["subset"] == "bb"] == [5]
    skipped, _ = spy("Spy", "--no-dev", "skip")
    assert (held["complete"], skipped["complete"], list(skipped["subsets"])) == (True, False, ["aa"])
    assert len({held["signature"], skipped["signature"], spy("Spy")[0]["signature"]}) == 3


def test_a_system_trained_on_the_tasks_data_is_not_cross_validated(spy):
    result, _ = spy("Pretrained")
    assert list(result["subsets"]) == ["aa"]
    assert "already been trained" in result["skipped"]["bb"]


def test_training_on_dev_too(spy, cli):
    _, [call] = spy("Spy", "--split", "test", "--train-on", "train+dev")
    assert [raw[0] for raw, _ in call["train"]["aa"]] == ["aatrain0", "aatrain1", "aatrain2", "aadev0", "aadev1"]
    assert "--split test" in cli(RUN, "mfr", "--train-on", "train+dev", status=2).err
    cli(RUN, "mfr", "--split", "train", status=2)


def test_alignment_training_has_gold_only_where_there_is_gold():
    class Counter:
        def fit(self, train):
            labelled = [gold is not None for _, gold in train]
            assert labelled == [False] * 20 + [True] * 6
            assert list(train.labelled) == list(train.inputs)[20:]

        def predict(self, inputs):
            return [[(0, 0)] for _ in inputs]

    run = sharedtask.run("wordalign", Counter, subsets="en-fr", split="test", train_on="train+dev", log=False)
    assert run.subsets["en-fr"]["precision_s"] == 100


def test_the_sample_is_named_with_a_way_to_the_real_data(cli):
    result = cli("run --task wordalign --system dice --no-log")
    assert "dataset sample" in result.out
    assert "sharedtask data fetch --task wordalign" in result.err
    assert max(map(len, result.out.splitlines())) <= 80
    assert "not installed" in cli("score --task wordalign --pred x", status=1).err


@pytest.mark.parametrize(
    ("arguments", "listed"),
    [
        ("--task multilexnrom --system mfr", 'Did you mean "multilexnorm"?'),
        ("--task multilexnorm --system mrf", "lai, llm, mfr"),
        ("--task multilexnorm --system mfr --subset fr", "de, en, es"),
        ("--task multilexnorm --system mfr --option ignorecase=1", "ignore_case"),
        ("--task multilexnorm --system mfr --dataset real", "multilexnorm, sample"),
        ("--task wordalign --system dice --param diagnal=1", "Choose from: diagonal"),
        ("--task wordalign --system dice --param diagonal=much", "takes a number"),
        ("--task wordalign --system dice --param fr:diagonal=1", "en-fr, en-hi, ro-en"),
        ("--task wordalign --system dice --track open", "limited, unlimited"),
    ],
)
def test_a_misspelt_name_lists_the_valid_ones(cli, home, arguments, listed):
    assert listed in cli(f"run {arguments}", status=2).err
    assert not home.exists()


def test_tracks_follow_the_declared_resources(cli, write, home):
    write(
        "big.py",
        """
        class Big:
            resources = ("a [bold] dictionary",)

            def predict(self, inputs):
                return [[(0, 0)] for _ in inputs]
        """,
    )
    refused = cli("run --task wordalign --system big.py:Big --track limited", status=1)
    assert "allows no outside resources" in refused.err
    assert not home.exists()
    shown = cli("run --task wordalign --system big.py --no-log --out out").out
    assert "unlimited track" in shown
    assert "Outside resources: a [bold] dictionary" in shown
    cli("score --task wordalign --dataset sample --pred out --system again --track limited", status=1)


@pytest.mark.parametrize(
    ("task", "returned", "message"),
    [
        ("multilexnorm", "None", "returned NoneType"),
        ("multilexnorm", "list(inputs)[1:]", "and returned"),
        ("multilexnorm", "[s[1:] for s in inputs]", "one string per token"),
        ("multilexnorm", "[' '.join(s) for s in inputs]", "expected a list of strings"),
        ("multilexnorm", "[[None] * len(s) for s in inputs]", "found NoneType"),
        ("multilexnorm", "[['a\\tb'] * len(s) for s in inputs]", "holds a tab"),
        ("wordalign", "[[(0, 99)] for _ in inputs]", "lies outside sentence"),
        ("wordalign", "[[(0.5, 1)] for _ in inputs]", "expected links"),
        ("wordalign", "[[(0, 0, 0.7)] for _ in inputs]", "expected links"),
        ("wordalign", "[[(0, 0, True, 2.0)] for _ in inputs]", "confidence"),
    ],
)
def test_a_systems_output_is_checked_like_any_file(cli, write, task, returned, message):
    write("bad.py", f"class Bad:\n    def predict(self, inputs):\n        return {returned}\n")
    subset = "en" if task == "multilexnorm" else "en-fr"
    assert message in cli(f"run --task {task} --system bad.py --subset {subset} --no-log", status=1).err


@pytest.mark.parametrize(
    ("task", "subset", "returned", "score", "value"),
    [
        ("multilexnorm", "en", "[[''] * len(s) for s in inputs]", "err", -150),
        ("wordalign", "en-fr", "[[] for _ in inputs]", "aer", 100),
        ("wordalign", "en-fr", "[[(0, 0)]] + [[] for _ in inputs[1:]]", "precision_p", 100),
    ],
)
def test_a_systems_own_output_is_scored_however_sparse(cli, write, task, subset, returned, score, value):
    write("few.py", f"class Few:\n    def predict(self, inputs):\n        return {returned}\n")
    scored = cli(f"run --task {task} --system few.py --subset {subset} --no-log --format json").json
    assert scored["overall"][score] == pytest.approx(value)


def test_a_file_system_imports_its_neighbours_and_starts_processes(cli, write):
    for folder, word in (("one dir", "you"), ("two", "nope")):
        write(f"{folder}/helper.py", f"WORD = {word!r}")
        write(
            f"{folder}/system.py",
            """
            import multiprocessing
            import helper

            def fix(sentence):
                return [helper.WORD if word == "u" else word for word in sentence]

            class Fixer:
                def predict(self, inputs):
                    with multiprocessing.get_context("spawn").Pool(1) as pool:
                        return pool.map(fix, inputs)
            """,
        )
    runs = cli(RUN, "one dir/system.py:Fixer", "--system", "two/system.py:Fixer", "--subset", "en").json["runs"]
    assert [run["overall"]["err"] for run in runs] == [12.5, 0]


def test_out_never_overwrites_an_input_or_other_files(cli, write, home, tmp_path):
    kept = write("data/en/dev.norm", "u\tyou\n")
    for out in ("data", "data/en", ".", "data/en/dev.norm"):
        cli(RUN, "lai", "--data", "data", "--out", out, status=2)
    assert kept.read_text() == "u\tyou\n"
    first = cli(RUN, "lai", "--out", "out").json
    cli(RUN, "mfr", "--out", "out")
    [moved] = home.glob("runs/multilexnorm/*/run.json")
    assert json.loads(moved.read_text())["id"] == first["id"]
    write("out/notes.txt", "mine")
    assert "other files" in cli(RUN, "mfr", "--out", "out", status=2).err


def test_score_reproduces_a_run_and_joins_runs_on_disjoint_subsets(cli):
    whole = cli(RUN, "mfr").json
    parts = [cli(RUN, "mfr", "--subset", subsets).json for subsets in ("de,es", "en")]
    assert not parts[0]["complete"]
    score = "score --task multilexnorm --dataset sample --format json --pred"
    joined = cli(score, parts[0]["run_dir"], "--pred", parts[1]["run_dir"]).json
    assert all(joined[key] == whole[key] for key in ("subsets", "overall", "signature", "complete"))
    assert "both predictions for en" in cli(score, whole["run_dir"], "--pred", parts[1]["run_dir"], status=1).err
    alone = Path("anything.txt")
    alone.write_bytes(Path(whole["run_dir"], "en/dev.norm.pred").read_bytes())
    assert cli(score, alone).json["subsets"] == parts[1]["subsets"]
    assert "Incomplete" in cli("score --task multilexnorm --dataset sample --pred", alone).out


def test_a_sweep_is_one_logged_run_each_with_mean_and_spread(cli, write, store):
    write(
        "coin.py",
        """
        import random

        class Coin:
            def __init__(self, share: float = 0.5):
                self.share = share

            def predict(self, inputs):
                return [["x" if random.random() < self.share else word for word in s] for s in inputs]
        """,
    )
    sweep = "run --task multilexnorm --system coin.py --subset en --seed 1,2 --param share=0 --param share=.5 --out out"
    result = cli(sweep, "--format", "json").json
    errs = [run["overall"]["err"] for run in result["runs"]]
    still, noisy = result["summary"]
    assert (still["label"], still["mean"]["err"], still["std"]["err"]) == ("coin share=0", 0, 0)
    assert noisy["mean"]["err"] == pytest.approx((errs[2] + errs[3]) / 2)
    assert noisy["std"]["err"] == pytest.approx(abs(errs[2] - errs[3]) / 2**0.5)
    assert noisy["std"]["err"] > 0
    summary = cli(sweep, "--resume").out
    assert f"{noisy['mean']['err']:.2f} ± {noisy['std']['err']:.2f}" in summary
    assert len(store.search_runs([store.get_experiment_by_name("multilexnorm").experiment_id])) == 4


def test_a_sweep_names_its_values_beside_one_set_for_a_subset():
    swept = sharedtask.sweep("wordalign", ["dice"], grid={"diagonal": [0, 2]}, params={"ro-en:diagonal": 4}, log=False)
    assert [row.label for row in swept.summary] == ["dice diagonal=0", "dice diagonal=2"]
