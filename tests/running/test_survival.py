"""Every disaster here really happens: signals, crashes, a full disk, a user without rights."""

import json
import os
import resource
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import psutil
import pytest

RUN = "run --task multilexnorm --no-log --format json --system moody.py"
MOODY = """
    import ctypes, os, pathlib, re, subprocess, sys

    HERE = pathlib.Path(os.environ["SIGNALS"])
    print("noise on import")

    class Moody:
        def __init__(self, size: int = 1):
            pass

        def predict(self, inputs):
            with open(HERE / "calls", "a") as calls:
                print(self.context.subset, file=calls)
            print("noise from print")
            os.write(1, b"noise from C")
            mood = (HERE / "mood").read_text() if self.context.subset == "en" else ""
            if mood:
                child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
                (self.context.work_dir / "checkpoint").touch()
                (HERE / "pids").write_text(f"{os.getpid()} {child.pid}")
                eval(mood)
            elif self.context.subset == "en":
                (HERE / "resumed").write_text(str((self.context.work_dir / "checkpoint").exists()))
            return inputs
"""
HANG = "re.match('(a+)+b', 'a' * 80)"  # holds the interpreter's lock, so no thread of the worker can step in


@pytest.fixture
def signals(tmp_path_factory, monkeypatch):
    """A folder through which the system and the test talk, since the working folder is each fit's own."""
    folder = tmp_path_factory.mktemp("signals")
    monkeypatch.setenv("SIGNALS", str(folder))
    return folder


@pytest.fixture
def moody(write, signals):
    write("moody.py", MOODY)
    return (signals / "mood").write_text


@pytest.fixture
def no_worker_survives(signals, wait_until):
    def is_gone(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return lambda: wait_until(lambda: all(is_gone(int(pid)) for pid in (signals / "pids").read_text().split()), 20)


@pytest.mark.parametrize(
    ("mood", "cause", "logged"),
    [
        ("1 / 0", "ZeroDivisionError", "moody.py"),
        ("sys.exit(0)", "sys.exit(0)", "SystemExit"),
        ("os._exit(0)", "exited with status 0", "noise from C"),
        ("ctypes.string_at(0)", "Segmentation fault", "in predict"),
        ("input()", "EOFError", "EOFError"),
        (HANG, "--timeout of 8 s", "in predict"),
    ],
)
def test_a_failing_subset_costs_only_itself(cli, moody, no_worker_survives, signals, tmp_path, mood, cause, logged):
    moody(mood)
    failed = cli(RUN, "--timeout", 8, "--jobs", 1, "--out", "out", status=1)
    assert (list(failed.json["subsets"]), failed.json["complete"]) == (["de", "es"], False)
    assert cause in failed.err
    log = Path(failed.err.partition("Its log: ")[2].splitlines()[0]).read_text()
    assert "noise from print" in log
    assert logged in log
    assert not (tmp_path / "out/en").exists()
    no_worker_survives()
    moody("")
    (signals / "calls").unlink()
    assert cli(RUN, "--out", "out", "--resume").json["complete"]
    assert (signals / "calls").read_text() == "en\n"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_resume_after_a_signal_redoes_only_what_is_missing(
    cli, moody, no_worker_survives, wait_until, home, signals, tmp_path, stop
):
    moody(HANG)
    command = [sys.executable, "-m", "sharedtask", *RUN.split(), "--jobs", "2"]
    restore_interrupt = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    process = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, preexec_fn=restore_interrupt)
    wait_until(lambda: len(list(home.glob("runs/*/*/_jobs/*/done.json"))) == 11 and (signals / "pids").exists())
    assert "another command" in cli(RUN, "--resume", status=1).err
    process.send_signal(stop)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode != 0
    no_worker_survives()
    moody("")
    (signals / "calls").unlink()
    resumed = cli(RUN, "--resume").json
    assert (signals / "calls").read_text() == "en\n"
    assert (signals / "resumed").read_text() == "True"
    assert resumed["subsets"] == cli(RUN).json["subsets"]


def test_a_failed_run_is_logged_as_failed_and_completed_in_place(cli, moody, store):
    moody("1 / 0")
    logged = RUN.replace(" --no-log", "")
    run_id = cli(logged, status=1).json["run_id"]
    assert store.get_run(run_id).info.status == "FAILED"
    moody("")
    resumed = cli(logged, "--resume").json
    assert (resumed["run_id"], store.get_run(run_id).info.status) == (run_id, "FINISHED")
    assert store.get_run(run_id).data.metrics["accuracy"] == resumed["overall"]["accuracy"]


def test_a_full_disk_leaves_no_half_written_result(spawn, cli, write, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("mounting a small file system needs root")
    try:
        write("data/en/dev.norm", "u\tyou\n\n" * 50_000)
        error = spawn("run --task multilexnorm --system lai --no-log --data data --out disk/out", status=1).err
        assert "No space left on device" in error
        assert {path.name for path in disk.rglob("*") if path.is_file()} <= {"plan.json", ".lock", "log.txt"}
        subprocess.run(["mount", "-o", "remount,size=8m", disk], check=True)
        cli("run --task multilexnorm --system lai --no-log --data data --out disk/out --resume")
    finally:
        subprocess.run(["umount", "-l", disk], check=True)


def test_a_read_only_home_gets_a_message(home, tmp_path):
    home.mkdir(mode=0o555)
    # Root may write anywhere, unless it gives up that capability.
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    command = [*unprivileged, sys.executable, "-m", "sharedtask", "run", "--task", "multilexnorm", "--system", "mfr"]
    refused = subprocess.run(command, capture_output=True, text=True)
    assert refused.returncode == 1
    assert "Permission denied" in refused.stderr
    assert "SHAREDTASK_HOME" in refused.stderr
    assert "Traceback" not in refused.stderr
    elsewhere = subprocess.run(
        [*command, "--out", tmp_path / "out", "--format", "json"], capture_output=True, text=True
    )
    assert json.loads(elsewhere.stdout)["complete"]
    assert "not logged" in elsewhere.stderr


def test_oversized_input_is_refused_under_a_cap_on_memory_and_time(spawn, write, tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    with (tmp_path / "huge").open("wb") as huge:
        huge.truncate(3 * 2**30)
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w") as bomb:
        bomb.writestr("en/dev.norm.pred", "")
        bomb.filelist[0].file_size = 2**40
    write("line", b"a " * 20_000_000)
    for name, message in {"huge": "limit of 2 GiB", "line": "16,777,216 characters", "bomb.zip": "limit"}.items():
        refused = spawn("score --task multilexnorm --dataset sample --subset en --pred", name, status=1, preexec_fn=cap)
        assert message in refused.err
