"""The guides' commands, executed in order in an empty folder."""

import re

import pytest

from sharedtask.contract import rules


def test_the_participants_guide(follow):
    output_of = follow("participant.md")
    assert re.search(r"1\W+mine", output_of("leaderboard"))
    assert re.search(r"average +0\.00", output_of("label=copy"))
    if follow.left_out:
        pytest.skip(f"followed, but for what needs {' and '.join(follow.left_out)}")
    assert "eflomal on wordalign" in output_of("label=eflomal")
    assert re.search(r"final phase.*ko +214", output_of("--phase final"), re.DOTALL)


def test_the_plugin_authors_guide(follow):
    output_of = follow("plugins.md")
    assert "exact" in output_of("rescore")
    assert re.search(r"lookup.*table", output_of("leaderboard"), re.DOTALL)


def test_every_key_of_task_toml_is_documented(root):
    first_cells = re.findall(r"^\| (`.*?) \|", (root / "docs/tasks.md").read_text(encoding="utf-8"), re.MULTILINE)
    sections = rules.Rules, rules.Ranking, rules.Track, rules.Dataset, rules.Download, rules.Phase, rules.Submission
    keys = [key for section in sections for key in section.__struct_fields__]
    assert sorted(re.findall(r"`(\w+)`", " ".join(first_cells))) == sorted(keys)
