import json

import pytest

from sharedtask import Secret
from sharedtask.base.redaction import public_params
from sharedtask.results.licences import is_open

RUN = "run --task multilexnorm --subset en --format json --system"


def stored(folder, *, skip=""):
    paths = (path for path in folder.rglob("*") if path.is_file() and skip not in path.relative_to(folder).parts)
    return b"".join(path.read_bytes() for path in paths)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("hf_token", "s3cret"),
        ("apiKey", "s3cret"),
        ("en:db_password", "s3cret"),
        ("translator_key", "s3cret-0123456789:fx"),
        ("anything", Secret("s3cret")),
        ("url", "https://me:s3cret@host/path"),
        ("url", "https://host/path?x=1&access_token=s3cret"),
        ("headers", {"Authorization": "s3cret"}),
    ],
)
def test_secrets_are_hidden(name, value):
    assert "s3cret" not in json.dumps(public_params({name: value}))


def test_ordinary_parameters_are_kept():
    params = dict.fromkeys(
        ["tokenizer", "pad_token", "sort_key", "keyboard", "author", "auth_mode", "max_tokens"], "key: value"
    )
    assert public_params(params) == params


def test_mlflow_gets_a_command_line_as_its_program_and_a_digest(cli, write, store, home):
    write("copy.sh", """awk 'NF{print $0 "\\t" $0; next} {print}' "$1" """)
    run = cli(RUN, "command", "--param", "command=sh copy.sh {input} -u name:AAA111 -k 'two BBB222'").json
    assert "BBB222" in run["params"]["command"]
    assert store.get_run(run["run_id"]).data.params["param.command"].startswith("sh (digest ")
    assert b"AAA111" not in stored(home, skip="runs")
    assert b"BBB222" not in stored(home, skip="runs")


def test_mlflow_gets_a_failures_type_and_logs_mask_secrets(cli, write, store, home, monkeypatch):
    monkeypatch.setenv("SERVICE_API_KEY", "CCC333")
    write(
        "fails.py",
        """
        import os, subprocess, sharedtask

        class Fails:
            def __init__(self, pin: sharedtask.Secret):
                self.pin = pin

            def predict(self, inputs):
                subprocess.run(["echo", "a child saw", self.pin])
                raise PermissionError(f"{os.environ['SERVICE_API_KEY']} {self.pin} {'EEE' + '555'}")
        """,
    )
    failed = cli(RUN, "fails.py", "--param", "pin=DDD444", status=1)
    assert "PermissionError: [hidden] [hidden] EEE555" in failed.err
    assert "PermissionError" in store.get_run(failed.json["run_id"]).data.tags["mlflow.note.content"]
    assert b"a child saw [hidden]" in stored(home)
    assert b"CCC333" not in stored(home)
    assert b"DDD444" not in stored(home)
    assert b"EEE555" not in stored(home, skip="runs")


@pytest.mark.parametrize(
    ("licence", "counts"),
    [
        ("MIT", True),
        ("apache-2.0", True),
        ("(MIT OR CC-BY-NC-4.0) AND GPL-2.0-or-later WITH Classpath-exception-2.0", True),
        ("MIT AND CC-BY-NC-4.0", False),
        ("BSD-3-Clause-No-Military-License", False),
        ("MIT, research use only", False),
    ],
)
def test_open_source_is_decided_by_spdx(licence, counts):
    assert is_open(licence) == counts


def test_a_licence_that_is_no_identifier_gets_a_message(cli, write):
    score = "score --task multilexnorm --gold", write("a", "u\tyou\n"), "--pred", write("b", "u\tu\n"), "--licence"
    assert "not an SPDX identifier" in cli(*score, "The MIT License").err
    assert "SPDX" not in cli(*score, "MIT").err
