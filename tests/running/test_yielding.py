"""Predictions that are yielded are checked and saved one by one."""

import pytest

import sharedtask
from sharedtask.running.workers import collecting

RUN = "run --task multilexnorm --subset de --no-log --format json --out out --data data --system slow.py"
SLOW = """
    import os, pathlib, sharedtask

    class Slow:
        def predict(self, inputs):
            suffix = pathlib.Path("suffix.txt").read_text()
            self.context.note(f"asked about {len(inputs)}")
            for word, ok in inputs:
                self.context.count("requests")
                if word in os.environ["AT"].split():
                    yield eval(os.environ["FAULT"])
                else:
                    yield ["you" + suffix, ok]
"""


@pytest.fixture
def fault(data, write, monkeypatch):
    write("slow.py", SLOW)
    write("suffix.txt", "")

    def set_fault(code, at="u25"):
        monkeypatch.setenv("FAULT", code)
        monkeypatch.setenv("AT", at)

    return set_fault


@pytest.mark.parametrize(
    ("code", "cause", "requests"),
    [
        ("1 / 0", "ZeroDivisionError", 41),
        ("os.kill(os.getpid(), 9)", "signal 9", 40),
        ("['you']", "sentence 26 has 2 tokens", 41),
        ("sharedtask.BadPrediction('nonsense')", "sentence 26: nonsense", 41),
    ],
)
def test_a_resume_asks_only_for_the_rest(cli, fault, tmp_path, code, cause, requests):
    fault(code)
    assert cause in cli(RUN, status=1).err
    with (tmp_path / "out/_jobs/de/yielded.jsonl").open("a") as journal:
        journal.write('{"format":1,"subset":"de","sta')  # as a power cut leaves it
    fault(code, at="")
    record = cli(f"{RUN} --resume").json
    assert record["overall"]["err"] == 100 and "asked about 15" in record["notes"]
    assert record["counters"] == {"requests": requests} and not (tmp_path / "out/_jobs/de/yielded.jsonl").exists()


def test_nothing_is_kept_from_before_a_file_changed(cli, fault, write):
    write("suffix.txt", "!")
    fault("1 / 0")
    cli(RUN, status=1)
    write("suffix.txt", "")
    fault("", at="")
    resumed = cli(f"{RUN} --resume")
    assert resumed.json["overall"]["err"] == 100 and "suffix.txt has changed" in resumed.err


def test_bad_predictions_are_replaced_and_counted_across_a_resume(cli, fault):
    fault("None if word != 'u30' else 1 / 0", at="u3 u25 u30")
    assert "--replace-bad" in cli(RUN, status=1).err
    assert "sentence 4" in cli(f"{RUN} --resume --replace-bad", status=1).err
    fault("sharedtask.BadPrediction('no reply')", at="u39")
    record = cli(f"{RUN} --resume --replace-bad").json
    assert record["results"]["de"]["replaced"] == 3 and record["overall"]["err"] == 92.5
    assert "3 of 40 in de" in str(record["notes"])


def test_a_returned_list_is_mended_too_and_links_are_kept_exactly():
    def links(inputs):
        return [[(0, 999)] if row == 1 else [(0, 0, False, 0.25)] for row in range(len(inputs))]

    class Listing:
        def predict(self, inputs):
            return links(inputs)

    class Yielding:
        def predict(self, inputs):
            yield from links(inputs)

    settings = {"dataset": "sample", "log": False, "replace_bad": True, "in_process": True}
    listed, yielded = (sharedtask.run("wordalign", system, **settings) for system in (Listing, Yielding))
    assert listed.subsets == yielded.subsets
    assert {result.replaced for run in (listed, yielded) for result in run.results.values()} == {1}


@pytest.mark.parametrize("step", [1, -1])
def test_nothing_is_kept_of_too_few_or_too_many(data, tmp_path, step):
    class Uneven:
        def predict(self, inputs):
            yield from [["you", "ok"]] * (len(inputs) + step)

    with pytest.raises(sharedtask.RunFailed, match=f"got 40 sentences and returned .*{40 + step}"):
        sharedtask.run("multilexnorm", Uneven, data=data, subsets="de", log=False, in_process=True, out=tmp_path / "o")
    assert not list(tmp_path.rglob("yielded.jsonl"))


def test_a_fast_system_is_saved_in_batches_and_loses_nothing_to_an_exception(data, monkeypatch):
    monkeypatch.setattr(collecting, "ONE_BY_ONE", 3)
    monkeypatch.setattr(collecting, "BATCH_SECONDS", 600)
    asked = []

    class Fast:
        def predict(self, inputs):
            asked.append(len(inputs))
            for row in range(len(inputs)):
                assert row < 30
                yield iter(["you", "ok"])

    settings = {"data": data, "subsets": "de", "log": False, "in_process": True}
    with pytest.raises(sharedtask.RunFailed):
        sharedtask.run("multilexnorm", Fast, **settings)
    assert sharedtask.run("multilexnorm", Fast, resume=True, **settings).overall["err"] == 100 and asked == [40, 10]


@pytest.mark.slow
def test_a_task_that_checks_only_when_it_reads_has_each_prediction_checked(cli, install, root, write):
    install(root / "examples/postag")
    write(
        "tagger.py",
        """
        class Tagger:
            def predict(self, inputs):
                for row, words in enumerate(inputs):
                    assert row < 2, "asked for more after a bad one"
                    yield ["NOUN"] * (len(words) - row)
        """,
    )
    assert "sentence 2" in cli("run --task postag --subset en --no-log --system tagger.py", status=1).err


def test_a_resumed_run_remembers_that_it_needs_replace_bad(cli, fault):
    fault("None if word == 'u3' else 1 / 0", at="u3 u25")
    cli(f"{RUN} --replace-bad", status=1)
    fault("", at="")
    assert cli(f"{RUN} --resume").json["provenance"]["keywords"]["replace_bad"]
