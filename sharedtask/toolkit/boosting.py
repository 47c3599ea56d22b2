"""LightGBM for systems: a message where it cannot load, and a process of its own where torch would crash it."""

from __future__ import annotations

import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, TypeVar

import numpy as np

from sharedtask.base.errors import SharedTaskError
from sharedtask.base.processes import ProcessGroup
from sharedtask.base.streams import stdout_to_stderr
from sharedtask.text.columns import Floats

Result = TypeVar("Result")
_one_call_at_a_time = threading.Lock()


def with_lightgbm(function: Callable[..., Result], *arguments: Any) -> Result:
    """`function(lightgbm, *arguments)`. The function's module must not import torch, and its values must pickle."""
    if not _clashes_with_torch():
        return function(_lightgbm(), *arguments)
    with _one_call_at_a_time:
        process = _helper().process
        try:
            pickle.dump((function, arguments), process.stdin)
            process.stdin.flush()
            error, result = pickle.load(process.stdout)
        except (OSError, EOFError):
            _helper.cache_clear()
            raise SharedTaskError("LightGBM's process has died.\nHas memory run out?") from None
    if error:
        raise error
    return result  # type: ignore[no-any-return]


def train_trees(settings: dict[str, Any], features: Floats, labels: Floats, start: Floats, rounds: int) -> str:
    """Trees that correct the scores `start`, in LightGBM's text format."""
    return with_lightgbm(_train, settings, features, labels, start, rounds)


def apply_trees(trees: str, features: Floats) -> Floats:
    """The raw scores of what `train_trees` returned."""
    return with_lightgbm(_apply, trees, features)


def _train(
    lightgbm: Any, settings: dict[str, Any], features: Floats, labels: Floats, start: Floats, rounds: int
) -> str:
    return str(lightgbm.train(settings, lightgbm.Dataset(features, labels, init_score=start), rounds).model_to_string())


def _apply(lightgbm: Any, trees: str, features: Floats) -> Floats:
    return np.asarray(_booster(trees).predict(features, raw_score=True, num_threads=1))


@lru_cache(maxsize=4)
def _booster(trees: str) -> Any:
    return _lightgbm().Booster(model_str=trees)


def _lightgbm() -> Any:
    try:
        import lightgbm
    except OSError as error:
        install = "brew install libomp" if sys.platform == "darwin" else "apt install libgomp1, or your system's like"
        cause = str(error).splitlines()[0]
        raise SharedTaskError(f"LightGBM cannot load ({cause}).\nIt needs the OpenMP library: {install}.") from None
    return lightgbm


def _clashes_with_torch() -> bool:
    """On macOS each brings its own OpenMP, and the two crash in one process (pytorch#191933, LightGBM#6595)."""
    return sys.platform == "darwin" and "torch" in sys.modules


@cache
def _helper() -> ProcessGroup:
    start = f"import sys; sys.path[:] = {sys.path!r}; from {__name__} import _serve; _serve()"
    return ProcessGroup([sys.executable, "-c", start], stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def _serve() -> None:
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        function, arguments = pickle.load(sys.stdin.buffer)
        answer: tuple[Exception | None, Any]
        try:
            with stdout_to_stderr():
                answer = None, function(_lightgbm(), *arguments)
        except Exception as error:
            answer = error, None
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()
