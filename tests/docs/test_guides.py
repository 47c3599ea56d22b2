"""The guides' commands, executed in order in an empty folder."""

import http.server
import importlib.util
import json
import re
import threading

import pytest

from sharedtask.contract import rules


class Nonsense(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": ""}}
        body = json.dumps({"choices": [choice], "usage": {"prompt_tokens": 1, "completion_tokens": 0}}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def language_model(monkeypatch):
    """A loopback server whose every reply is empty."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Nonsense) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("LLM_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("LLM_MODEL", "silent")
        monkeypatch.delenv("OPENAI_API_KEY", raising=False)
        yield
        server.shutdown()


@pytest.mark.slow
def test_the_participants_guide(follow, language_model):
    follow.needs["--system llm"] = importlib.util.find_spec("openai")
    output_of = follow("participant.md")
    assert re.search(r"train_size=5.*±.*train_size=10", output_of("--train-size"), re.DOTALL)
    assert re.search(r"toprule.*agree", output_of("sharedtask table"), re.DOTALL)
    assert re.search(r"--system agree.py.*Builds on mfr", output_of("sharedtask show"), re.DOTALL)
    assert "All scores are the same." in output_of("sharedtask rerun")
    assert re.search(r"1\W+mine", output_of("leaderboard"))
    assert re.search(r"average +0\.00", output_of("label=copy"))
    if follow.left_out:
        pytest.skip(f"followed, but for what needs {' and '.join(follow.left_out)}")
    assert re.search(r"llm on .*en +0\.00", output_of("--system llm"), re.DOTALL)
    assert "eflomal on wordalign" in output_of("label=eflomal")
    assert re.search(r"final phase.*ko +214", output_of("--phase final"), re.DOTALL)


@pytest.mark.slow
def test_the_plugin_authors_guide(follow):
    output_of = follow("plugins.md")
    assert "exact" in output_of("rescore")
    assert re.search(r"lookup.*table", output_of("leaderboard"), re.DOTALL)


def test_every_key_of_task_toml_is_documented(root):
    first_cells = re.findall(r"^\| (`.*?) \|", (root / "docs/tasks.md").read_text(encoding="utf-8"), re.MULTILINE)
    sections = rules.Rules, rules.Ranking, rules.Track, rules.Dataset, rules.Download, rules.Phase, rules.Submission
    keys = [key for section in (*sections, rules.SubsetRules) for key in section.__struct_fields__]
    keys.remove("otherwise")  # derived from `per_subset`
    assert sorted(re.findall(r"`(\w+)`", " ".join(first_cells))) == sorted(keys)
