"""The llm system against a stub on loopback, and against a real server."""

import http.server
import json
import re
import subprocess
import sys
import threading
import time
import urllib.request

import pytest
from hypothesis import given
from hypothesis import strategies as st

import sharedtask
from sharedtask.base.processes import ProcessGroup
from sharedtask.toolkit.answers import AnswerShape, MalformedReply
from sharedtask.toolkit.prompts import SimilarTexts, answer_in, fill
from sharedtask_lexnorm.systems.llm import NormalizerLlm
from sharedtask_wordalign.examples import SentencePair
from sharedtask_wordalign.systems.llm import AlignerLlm

KEY = "sk-made-up-0123456789abcdef"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def asked(body):
    return re.findall(r"^Input: (.*)$", body["messages"][0]["content"], re.MULTILINE)[-1]


def normalize(body):
    return re.sub(r"\bu\b", "you", asked(body))


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        self.server.keys.add(self.headers["Authorization"])
        reply = self.server.answer(body)
        if isinstance(reply, str):
            usage = {"prompt_tokens": 10, "completion_tokens": 3}
            reply = 200, {}, json.dumps({"choices": [{"message": {"content": reply}}], "usage": usage})
        status, headers, content = reply
        self.send_response(status)
        for name, value in {"Content-Length": len(content.encode()), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content.encode())

    def log_message(self, *arguments):
        pass


class Stub(http.server.ThreadingHTTPServer):
    """`answer(body)` gives the model's reply, or a status, headers and content."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.answer = f"http://127.0.0.1:{self.server_port}/v1", normalize
        self.requests, self.keys = [], set()

    def handle_error(self, *arguments):
        """A client that has timed out is gone."""


@pytest.fixture
def stub(monkeypatch):
    pytest.importorskip("openai")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with Stub() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def ask(cli, stub, write):
    """Run llm on three sentences, each with one word to normalize. Without `worker`, the client is imported once."""
    write("data/en/train.norm", "thx\tthanks\nmate\tmate\n\nc\tsee\nu\tyou\nsoon\tsoon\n\nnice\tnice\nday\tday\n")
    write("data/en/dev.norm", "".join(f"u\tyou\n{word}\t{word}\n\n" for word in ("soon", "{examples}", "again")))

    def run(*options, status=0, worker=False):
        command = "run --task multilexnorm --system llm --data data --format json --param model=tiny"
        quick = [] if worker else ["--in-process", "--no-log"]
        return cli(command, "--param", f"base_url={stub.url}", *quick, *options, status=status)

    return run


def test_a_run_is_logged_without_its_key_and_repeats_for_free(ask, stub, store, home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    run = ask("--param", "shots=2", worker=True).json
    assert run["overall"]["err"] == 100 and run["resources"] == ["tiny"]
    assert run["counters"] == {"requests": 3, "prompt_tokens": 30, "completion_tokens": 9}
    assert stub.keys == {f"Bearer {KEY}"}
    prompts = {asked(body): body["messages"][0]["content"] for body in stub.requests}
    assert prompts["u soon"].endswith("Input: c u soon\nOutput: see you soon\n\nInput: u soon\nOutput:")
    assert prompts["u {examples}"].count("Input:") == 3
    assert not [path for path in home.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]

    assert ask("--param", "shots=2").json["counters"] == {"cached_replies": 3} and len(stub.requests) == 3
    next((home / "cache/llm").rglob("*.json")).write_text('{"text": "cut sh')
    assert ask("--param", "shots=2").json["counters"]["requests"] == 1
    for change in (["--seed", "7"], ["--param", "temperature=1"], ["--param", "cache=false"]):
        assert ask("--param", "shots=2", *change).json["counters"]["requests"] == 3


def test_requests_overlap_and_equal_ones_are_sent_once(ask, stub, write):
    write("data/en/dev.norm", "".join(f"u\tyou\n{n % 4}\t{n % 4}\n\n" for n in range(12)))
    together = threading.Barrier(4, timeout=20)

    def answer(body):
        together.wait()
        return normalize(body)

    stub.answer = answer
    assert ask("--param", "retries=0").json["overall"]["err"] == 100 and len(stub.requests) == 4


def test_a_busy_server_is_asked_again_when_it_says(ask, stub):
    failures, times = [(503, {"Retry-After": "0.01"}, ""), (429, {"Retry-After": "1"}, "{}")], []

    def answer(body):
        times.append(time.monotonic())
        return failures.pop() if failures else normalize(body)

    stub.answer = answer
    assert ask("--param", "concurrency=1").json["overall"]["err"] == 100
    assert len(times) == 5 and times[1] - times[0] >= 1


@pytest.mark.parametrize(
    ("reply", "requests", "message"),
    [
        ((401, {}, json.dumps({"error": {"message": f"wrong key {KEY}"}})), 1, "Check the key in OPENAI_API_KEY"),
        ((404, {}, "no such model"), 1, "no such model"),
        ((429, {"Retry-After": "0.01"}, ""), 2, "Lower the parameter concurrency"),
        ((503, {"Retry-After": "0.01"}, ""), 2, "status 503"),
        ((307, {"Location": "/elsewhere"}, ""), 1, "Redirects are not followed"),
        ((200, {}, "<html>Welcome</html>"), 3, "not a chat completion"),
        ((200, {}, '{"choices": []}'), 3, "not a chat completion"),
    ],
)
def test_a_failing_server_stops_the_run_at_once(ask, stub, home, monkeypatch, reply, requests, message):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    stub.answer = lambda body: reply
    result = ask("--param", "concurrency=1", "--param", "retries=1", status=1)
    assert message in " ".join(result.err.split()) and KEY not in result.out + result.err
    assert len(stub.requests) == requests and not list(home.glob("cache/llm/*/*/*"))


def test_a_time_out_keeps_what_was_answered(ask, stub):
    over = threading.Event()

    def answer(body):
        if "again" in asked(body):
            over.wait(30)
        return normalize(body)

    stub.answer = answer
    options = ["--param", "concurrency=1", "--param", "retries=0", "--param", "timeout=1", "--out", "out"]
    assert "did not answer within 1 s" in " ".join(ask(*options, status=1).err.split())
    over.set()
    assert ask(*options, "--resume").json["overall"]["err"] == 100 and len(stub.requests) == 4


def test_malformed_replies_are_asked_again_and_then_counted(ask, stub):
    def answer(body):
        is_corrected = len(body["messages"]) > 1 and "soon" in asked(body)
        if is_corrected or "again" in asked(body):
            return normalize(body)
        return "As a language model, I would rather talk about the weather."

    stub.answer = answer
    run = ask().json
    assert run["overall"]["err"] == pytest.approx(200 / 3)
    assert [run["counters"][name] for name in ("requests", "malformed_replies", "unanswered")] == [6, 4, 1]
    assert ask().json["counters"] == {"cached_replies": 6, "malformed_replies": 4, "unanswered": 1}
    table = sharedtask.table("multilexnorm", [sharedtask.show(run["run_dir"]).run])
    assert any("no usable reply for 1 input" in caption for caption in table.captions)


def test_an_input_that_the_server_refuses_is_replaced_only_on_request(ask, stub):
    stub.answer = lambda body: (400, {}, "content filter") if "again" in asked(body) else normalize(body)
    error = " ".join(ask(status=1).err.split())
    assert "content filter" in error and "--replace-bad" in error
    assert ask("--replace-bad").json["results"]["en"]["replaced"] == 1


def test_a_template_and_fields_of_ones_own(ask, stub, write):
    write("prompt.txt", '\ufeffIn {languages}, not {"a": 1} or {{input}}: \r\nInput: {input}\r\n\r\n'.encode())
    ask("--param", "prompt=prompt.txt", "--param", 'request={"top_p": 0.5, "seed": null}', "--limit", "1")
    message = {"role": "user", "content": 'In en, not {"a": 1} or {input}:\nInput: u soon'}
    assert stub.requests == [
        {"model": "tiny", "temperature": 0, "max_tokens": 1024, "top_p": 0.5, "messages": [message]}
    ]


def test_mistakes_are_refused_before_any_request(ask, cli, stub, write, monkeypatch):
    write("typo.txt", "{inptu}")
    write("bare.txt", "Normalize.")
    for param, message in [
        ("prompt=typo.txt", 'Did you mean "input"'),
        ("prompt=bare.txt", "has no {input}"),
        ("request=top_p", "not a JSON object"),
        ('request={"model": "undeclared"}', "cannot set model"),
        (f'request={{"api_key": "{KEY}"}}', "holds a secret"),
        (f'request={{"extra_headers": {{"Authorization": "Bearer {KEY}"}}}}', "holds a secret"),
    ]:
        assert message in ask("--param", param, status=2).err
    monkeypatch.setenv("OPENAI_BASE_URL", stub.url)
    run = "run --task multilexnorm --system llm --data data --no-log --param model=tiny"
    assert "base_url has no default" in cli(run, status=2).err
    for address in ("", stub.url.removeprefix("http://")):
        assert "not an address" in cli(run, "--param", f"base_url={address}", status=2).err
    assert "cannot keep a model" in ask("--save-model", "model", status=2).err
    assert not stub.requests


def test_text_for_a_local_server_passes_no_proxy(ask, stub, monkeypatch, free_port):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    assert ask("--param", "retries=0").json["counters"]["requests"] == 3


def test_only_what_another_system_doubts_is_asked_about(ask, stub, write):
    write(
        "doubter.py",
        """
        import sharedtask
        from sharedtask_lexnorm.examples import Scored

        class Doubter(sharedtask.System):
            name, task, resources = "doubter", "multilexnorm", ("a word list",)

            def predict(self, inputs):
                answers = {"soon": Scored("u", 0.5), "again": Scored("you", 0.5)}
                return [[answers.get(word, Scored("you", 0.9)), word] for _, word in inputs]
        """,
    )
    stub.answer = lambda body: normalize(body) if "soon" in asked(body) else ""
    run = ask("--param", "first=doubter.py:Doubter").json
    assert run["overall"]["err"] == 100 and sorted(run["resources"]) == ["a word list", "tiny"]
    assert {asked(body) for body in stub.requests} == {"u soon", "u again"}
    assert (run["counters"]["unsure"], run["counters"]["unanswered"]) == (2, 1)
    assert "does not say how sure" in ask("--param", "first=mfr", status=1).err


def test_an_aligner_gets_numbered_words(cli, stub, write):
    for name, content in {"en": "the house\nyes\n", "fr": "la maison\noui\n", "wa": "1 1 1\n1 2 2\n2 1 1\n"}.items():
        write(f"data/en-fr/dev.{name}", content)
    stub.answer = lambda body: {"0:the 1:house ||| 0:la 1:maison": "0-0 1-1", "0:yes ||| 0:oui": "0-0"}[asked(body)]
    run = f"run --task wordalign --system llm --data data --no-log --param base_url={stub.url} --param model=tiny"
    assert cli(f"{run} --track unlimited --in-process --format json").json["overall"]["aer"] == 0
    assert "tiny" in cli(f"{run} --track limited", status=1).err


@pytest.mark.slow
def test_a_task_without_a_prompt_of_its_own(cli, stub, install, root):
    install(root / "examples/postag")
    stub.answer = lambda body: json.dumps(["noun" for _ in json.loads(asked(body))])
    run = f"run --task postag --system llm --subset en --no-log --format json --param base_url={stub.url}"
    result = cli(run, "--param", "model=tiny").json
    assert result["counters"]["requests"] == len(stub.requests) > 0 and "malformed_replies" not in result["counters"]
    assert "one for each item" in stub.requests[0]["messages"][0]["content"]


@pytest.mark.parametrize("kind", ["labels", "numbers", "tags", "texts"])
def test_each_stock_kind_can_be_answered_rightly(cli, stub, root, write, kind):
    template = root / "plugins/sharedtask_kinds/templates" / kind
    write("task.toml", (template / "task.toml.jinja").read_text().replace("{{ name }}", "mine"))
    for path in template.glob("sample/train.*"):  # so that the nearest example has the answer
        for split in ("train", "dev", "test"):
            write(f"sample/{split}{path.suffix}", path.read_bytes())
    stub.answer = lambda body: re.findall(r"^Output: (.*)$", body["messages"][0]["content"], re.MULTILINE)[-1]
    run = "run --task task.toml --system llm --dataset sample --in-process --no-log --format json"
    result = cli(f"{run} --param model=tiny --param base_url={stub.url}").json
    assert max(result["overall"].values()) in (pytest.approx(1), pytest.approx(100))
    assert "malformed_replies" not in result["counters"]


def test_labels_go_by_their_names_also_without_training_data(cli, stub, write):
    options = 'options = { labels = [0, 1], names = ["anger", "joy"], input = "text", gold = "label" }'
    files = 'datasets.mine = { path = "data", files = [{ split = "dev", gold = "dev.tsv" }] }'
    write("task.toml", f'name = "mine"\nkind = "labels"\nranking.score = "accuracy"\n{options}\n{files}\n')
    write("data/dev.tsv", "text\tlabel\ngrr\t0\nyay\t1\n")
    stub.answer = lambda body: {"grr": "Anger.", "yay": "joy"}[asked(body)]
    run = "run --task task.toml --system llm --dataset mine --in-process --no-log --format json --param model=tiny"
    assert cli(f"{run} --param base_url={stub.url}").json["overall"]["accuracy"] == 100
    assert "one of these labels alone: anger, joy" in stub.requests[0]["messages"][0]["content"]


@pytest.mark.parametrize(
    "reply",
    [
        "see you at the party",
        '"see you at the party"',
        "<think>\nc is see.\n</think>\n\nOutput: see you at the party",
        "Sure!\n```text\nsee you at the party\n```\nAnything else?",
        "Here it is:\n\nsee you at the party",
        "The normalized sentence is: see you at the party",
    ],
)
def test_a_rewriting_is_found_in_its_wrapping(reply):
    parsed = NormalizerLlm(base_url="", model="").parse(answer_in(reply), "c u at the party".split())
    assert parsed == "see you at the party".split()


def test_links_are_read_or_refused():
    parse, pair = AlignerLlm(base_url="", model="").parse, SentencePair(["a", "b"], ["c"])
    assert [link[:2] for link in parse("[0-0, 1-0].", pair)] == [(0, 0), (1, 0)] and parse("None", pair) == []
    for reply in ("0-1", "2-0", "a-c", "0-0 but not 1-0", "..."):
        with pytest.raises(MalformedReply):
            parse(reply, pair)


def test_answers_take_the_shape_of_the_training_data():
    labels = AnswerShape.of("abcdefg", ["yes", "no"] * 3 + ["no"])
    numbers, texts = AnswerShape.of("abc", [1, 2.5, 9]), AnswerShape.of("ab", ["one", "two"])
    tags = AnswerShape.of([["w", "w"]] * 3, [["N", "V"]] * 3)
    assert [labels.read("**Yes**.", "x"), numbers.read("3.5", "x"), texts.read("42", "x")] == ["yes", 3.5, "42"]
    assert [shape.typical_for(["w"]) for shape in (labels, numbers, tags)] == ["no", 2.5, ["N"]]
    for shape, reply in [(labels, "maybe"), (numbers, "three"), (numbers, "NaN"), (tags, '["N"]'), (tags, "N V")]:
        with pytest.raises(MalformedReply):
            shape.read(reply, ["w", "w"])


@given(st.text("{}\\1input"), st.text("{}\\1input"))
def test_text_in_a_template_stays_text(input, examples):
    assert fill("{examples}|{input}", {"input": input, "examples": examples}) == f"{examples}|{input}"


def test_a_rare_word_outweighs_common_ones():
    index = SimilarTexts(["it is the one", "it is the two", "tomorrow", "it is the end", ""])
    assert index.nearest("it is the tomorrw", 2)[0] == 2 and index.nearest("", 9) == [0, 1, 2, 3, 4]


@pytest.mark.neural
def test_a_real_server(cli, tmp_path, free_port, wait_until):
    pytest.importorskip("transformers")
    port, log = free_port(), tmp_path / "server.log"
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", SMOL]
    command += ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu"]
    with log.open("w") as output:
        server = ProcessGroup([*command, "--dtype", "float32"], stdout=output, stderr=subprocess.STDOUT)

    def is_up():
        assert server.process.poll() is None, log.read_text()
        try:
            return urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5).read()
        except OSError:
            return False

    run = "run --task multilexnorm --system llm --dataset sample --subset en --limit 3 --no-log --format json"
    run += f" --param base_url=http://127.0.0.1:{port}/v1 --param model={SMOL}"
    run += " --param shots=3 --param max_tokens=24 --param attempts=2 --param concurrency=2"
    try:
        wait_until(is_up, 300)
        first = cli(run).json
    finally:
        server.close()
    counters = first["counters"]
    assert counters["requests"] >= 3 and counters["prompt_tokens"] > counters["completion_tokens"] > 0
    again = cli(run).json  # with the server gone
    assert again["overall"] == first["overall"] and again["counters"]["cached_replies"] == counters["requests"]
