"""A command line with placeholders. It is split into arguments before they are filled in, and no shell sees it."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
from collections import deque
from collections.abc import Collection, Mapping
from contextlib import nullcontext, suppress
from pathlib import Path

from sharedtask.base.errors import SharedTaskError, UsageError, quote, unknown
from sharedtask.toolkit.scripts import files_named, is_script

LAST_LINES = 5
_PLACEHOLDER = re.compile(r"\{(\{[a-z][\w.]*\})\}|(?<!\$)\{([a-z][\w.]*)\}")
_SHELL_OPERATOR = re.compile(r"\|\|?|&&?|;|<.*|[12&]?>.*")


class Program:
    def __init__(self, template: str, known: Collection[str]) -> None:
        try:
            self.arguments = shlex.split(template.replace("\\", "\\\\") if os.name == "nt" else template)
        except ValueError as error:
            raise UsageError(f"cannot split the command {quote(template)}: {str(error).lower()}.") from None
        if not self.arguments:
            raise UsageError('the command is empty.\nGive one, as in --param command="./mine.sh {input} {output}".')
        unquoted = re.sub(r"""\\.|'[^']*'|"(?:[^"\\]|\\.)*\"""", "_", template).split()
        if operator := next(filter(_SHELL_OPERATOR.fullmatch, unquoted), None):
            raise UsageError(
                f"no shell runs the command, so {quote(operator)} would be passed on as an argument.\n"
                "Standard input and output are connected already; put a pipeline in a script."
            )
        self.placeholders = {match[2] for part in self.arguments for match in _PLACEHOLDER.finditer(part) if match[2]}
        if strays := sorted(self.placeholders - set(known)):
            raise unknown("placeholder", strays[0], known, f"To keep the braces, write {{{{{strays[0]}}}}}.")

    def check(self) -> None:
        if not _PLACEHOLDER.search(self.arguments[0]):
            _locate(self.arguments[0])

    def code(self) -> list[Path]:
        """The program, the scripts that it is given, and their helpers."""
        program = []
        with suppress(UsageError):
            program = [Path(_locate(self.arguments[0])).resolve()]
        named = files_named([*map(str, program), *self.arguments[1:]])
        return [path for path in named if path in program or path.suffix == ".jar" or is_script(path)]

    def run(self, values: Mapping[str, object], stdin: Path | None, stdout: Path | None) -> None:
        """What the program prints, other than to `stdout`, goes to the job's log."""
        name, *arguments = (_PLACEHOLDER.sub(lambda m: m[1] or str(values[m[2]]), part) for part in self.arguments)
        last_lines: deque[str] = deque(maxlen=LAST_LINES)
        with open(stdin or os.devnull, "rb") as source, stdout.open("wb") if stdout else nullcontext(2) as target:  # noqa: PTH123
            try:
                process = subprocess.Popen(
                    [_locate(name), *arguments], stdin=source, stdout=target, stderr=subprocess.PIPE
                )
            except OSError as error:
                remedy = "A script needs a first line such as #!/bin/sh, with an LF line end."
                raise SharedTaskError(f"cannot start {name}: {error.strerror}.\n{remedy}") from None
            with process:
                for line in process.stderr or ():
                    print(text := line.decode(errors="replace").rstrip(), file=sys.stderr, flush=True)
                    last_lines.append(text[-300:])
        if (status := process.returncode) != 0:
            ending = f"exited with status {status}" if status > 0 else f"was killed ({signal.strsignal(-status)})"
            raise SharedTaskError("\n".join([f"{name} {ending}.", *last_lines]))


def _locate(name: str) -> str:
    """On the PATH, or else among this Python's scripts, where pip puts a program even if no environment is active."""
    name = os.path.expanduser(name)  # noqa: PTH111  (a Path would drop the ./ of ./mine.sh)
    if found := shutil.which(name) or shutil.which(name, path=sysconfig.get_path("scripts")):
        return found
    if Path(name).is_file():
        raise UsageError(
            f"{name} cannot be run as it is.\nMake it executable and call it as ./NAME, or name its interpreter."
        )
    raise UsageError(f"there is no program {quote(name)}.\nInstall it, or give its path.")
