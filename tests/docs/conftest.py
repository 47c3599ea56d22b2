"""The fixture `follow`, which executes a page of docs/ in an empty folder."""

import http.server
import os
import re
import shlex
import shutil
import subprocess
import sysconfig
import threading
from functools import partial

import pytest

from sharedtask_lexnorm.datasets import DATASETS

BLOCK = re.compile(r"^(?:<!-- file: (\S+) -->\n)?```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture
def mirror(root, tmp_path_factory, monkeypatch):
    """`data fetch` gets its files from a loopback server, which has the 2026 ones if the real data is at hand."""
    www = tmp_path_factory.mktemp("www")
    for download in DATASETS[1].downloads:
        for file in (root.parent / "shared/data").glob(f"multilexnorm*/{download.path}"):
            (link := www / download.url.partition("://")[2]).parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(file)
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=www)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("SHAREDTASK_MIRROR", f"http://127.0.0.1:{server.server_port}")
        yield
        server.shutdown()


@pytest.fixture
def follow(cli, install, write, root, store, mirror, monkeypatch):
    """`output_of = follow("page.md")` executes the page; `output_of("leaderboard")` is what that command printed.

    Blocks of `sh` and `python` run in order, and a block after `<!-- file: NAME -->` is written to that file.
    A block that holds a text for which `follow.needs[text]` is false is left out, and listed in `follow.left_out`.
    """
    monkeypatch.setenv("CLONE", str(root))
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    example = root.parent / "shared/reference/multilexnorm-2026-submission.zip"
    if example.exists():
        shutil.copyfile(example, "example-submission.zip")
    needs = {"eflomal": shutil.which("eflomal-align"), "data fetch": example.exists()}
    left_out = []

    def execute(line):
        program, *arguments = map(os.path.expandvars, shlex.split(line))
        if program == "pip":  # for this test alone, and never from an index
            return install(arguments[-1]) if os.sep in arguments[-1] else None
        if program == "sharedtask" and ">>" not in arguments:
            return cli(*arguments).out
        done = subprocess.run(["bash", "-c", line], capture_output=True, text=True)
        assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
        return done.stdout

    def follow_guide(name):
        printed = []
        for file, language, body in BLOCK.findall((root / "docs" / name).read_text(encoding="utf-8")):
            if lacking := [need for need, is_met in needs.items() if need in body and not is_met]:
                left_out.extend(lacking)
            elif file:
                write(file, body)
            elif language == "python":
                exec(body, {})
            elif language == "sh":
                printed += [(line, execute(line)) for line in body.replace("\\\n", "").splitlines()]
        return lambda command: next(out for line, out in printed if command in line)

    follow_guide.needs, follow_guide.left_out = needs, left_out
    return follow_guide
