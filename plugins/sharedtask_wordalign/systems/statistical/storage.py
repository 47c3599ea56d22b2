"""Saved models: `aligner.json` and `aligner.npz`, without pickle."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sharedtask.toolkit import reading_description, write_description

from .aligner import Aligner, compile_once
from .expectation import Parameters
from .lattice import JUMPS
from .lexicon import Lexicon
from .matrices import aligned_zeros
from .settings import Smoothing
from .table import BUCKET, Totals
from .training import Progress
from .vocabulary import KINDS, Vocabulary

if TYPE_CHECKING:
    from .correction import Correction

FORMAT = 2


def save(aligner: Aligner, correction: "Correction | None", folder: Path) -> None:
    lexicon, jumps, smoothing, tension = aligner.parameters
    description = {
        "threshold": aligner.threshold,
        "corrected": correction is not None,
        "tension": tension,
        "smoothing": smoothing._asdict(),
        "views": list(aligner.source.views),
        "source": [list(forms) for forms in aligner.source.classes],
        "target": [list(forms) for forms in aligner.target.classes],
    }
    write_description(folder / "aligner.json", FORMAT, **description)
    source_roles, target_roles = aligner.roles
    np.savez(
        folder / "aligner.npz",
        jumps=jumps,
        source_roles=source_roles,
        target_roles=target_roles,
        tables=lexicon.tables,
        sieves=lexicon.blooms,
        bounds=lexicon.bounds,
        source=lexicon.source,
        target=lexicon.target,
        sums=lexicon.sums,
        **(correction.arrays() if correction else {}),
    )


def load(folder: Path, threads: int, progress: Progress) -> "tuple[Aligner, Correction | None]":
    with reading_description(folder / "aligner.json", FORMAT, 1) as description:
        source, target = (Vocabulary(description["views"], description[side]) for side in ("source", "target"))
        with (folder / "aligner.npz").open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            lexicon = _read_lexicon(arrays, source, target)
            jumps = _checked(arrays, "jumps", np.float32, 2, KINDS * JUMPS)
            roles = (
                _checked(arrays, "source_roles", np.int8, source.size),
                _checked(arrays, "target_roles", np.int8, target.size),
            )
            correction = _read_correction(arrays) if description.get("corrected") else None
        smoothing = Smoothing(*(float(description["smoothing"][name]) for name in Smoothing._fields))
        parameters = Parameters(lexicon, jumps, smoothing, float(description["tension"]))
        aligner = Aligner(source, target, parameters, roles, float(description["threshold"]), threads, progress)
    compile_once(progress)
    return aligner, correction


def _read_correction(arrays: Any) -> "Correction":
    from .correction import Correction  # with SciPy and more, which a model without gold need not wait for

    return Correction.from_arrays(arrays)


def _read_lexicon(arrays: Any, source: Vocabulary, target: Vocabulary) -> Lexicon:
    bounds = _checked(arrays, "bounds", np.int64, len(source.views) + 1)
    if len(bounds) < 2 or bounds[0] != 0 or (np.diff(bounds) <= 0).any():
        raise ValueError("its tables overlap")
    blooms = _checked(arrays, "sieves", np.uint32, bounds[-1])
    tables = aligned_zeros(len(blooms) * BUCKET)
    tables[:] = _checked(arrays, "tables", np.float32, len(tables))
    source_totals = Totals(*_checked(arrays, "source", np.float64, 2, source.size))
    target_totals = Totals(*_checked(arrays, "target", np.float64, 2, target.size))
    return Lexicon(tables, blooms, bounds, source_totals, target_totals, _checked(arrays, "sums", np.float64, 3))


def _checked(arrays: Any, name: str, kind: type, *shape: int) -> Any:
    """A stored array, if it has this type and shape. Kernels check no bounds, so every size is checked here."""
    array = arrays[name]
    if array.dtype != kind or array.shape != shape:
        raise ValueError(f"the array {name} does not fit the rest")
    return np.ascontiguousarray(array)
