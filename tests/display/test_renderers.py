import io
import json
import math
import subprocess

from rich.console import Console

from sharedtask import Cell, Table

AWKWARD = ["a_b & 50% #1 $x$ {y} ~ ^ \\input{/x}", "[bold]", "*", "<script>", "=1+1", "a|b", "ÚFAL", "घर 😀 ę đ"]


def test_latex_compiles(cli, log, program, tmp_path, write):
    pdflatex = program("pdflatex")
    log("good_one", 30, 30, resources=AWKWARD)
    log("हिन्दी", 29, 30)
    log("weak", 1, 1)
    board = cli("leaderboard --task multilexnorm --format latex").out
    assert r"\textbf{75.00}\textsuperscript{\dag{}}" in board
    assert r"\toprule" in board
    compared = cli("compare --task multilexnorm weak good_one --format latex").out
    assert r"72.50\textsuperscript{{*}}" in compared
    cli("run --task wordalign --system diagonal --subset en-hi --jobs 1")
    latin = [["".join(map(chr, range(start, start + 32)))] for start in range(0, 0x260, 32)]
    tables = [
        board,
        compared,
        cli("leaderboard --task multilexnorm --published --split test --format latex").out,
        cli("errors --task wordalign diagonal --limit 2 --format latex").out,
        Table(" ".join(AWKWARD), ["Text"], [[text] for text in AWKWARD] + latin).latex(),
    ]
    body = "\\clearpage\n".join(tables)
    write(
        "paper.tex", f"\\documentclass{{article}}\\usepackage{{booktabs}}\\begin{{document}}\n{body}\\end{{document}}"
    )
    command = [pdflatex, "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1500:]


def test_json_is_strict_and_keeps_full_precision():
    table = Table("T", ["A", "B"], [["x", Cell(1 / 3, bold=True)], ["y", math.nan]], [["sum", None]])
    value = json.loads(json.dumps(table.as_json(), allow_nan=False))
    assert (value["rows"], value["footer"]) == ([["x", 1 / 3], ["y", None]], [["sum", None]])


def test_a_mark_does_not_shift_the_digits():
    console = Console(file=io.StringIO())
    Table("T", ["Name", "Score", "Note"], [["a", Cell(10.0, mark="*"), "x"], ["b", 9.0, "y"]]).show(console)
    marked, plain = console.file.getvalue().splitlines()[-2:]
    assert marked.index(".") == plain.index(".")
