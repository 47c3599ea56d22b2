"""The 2026 edition's files: records `{raw: [...], norm: [...], lang}` as a JSON list, JSON Lines or Parquet."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from typing import Any

import numpy as np

from sharedtask import TextFile

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
RECORD_SUFFIXES = (*JSON_SUFFIXES, ".parquet")
MAX_BYTES = 2**27
MAX_VALUES = 2**25
MAX_NESTING = 16
SHAPE = 'A record is {"raw": [tokens], "norm": [tokens], "lang": "en"}'
_NOT_BRACKETS = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[^"\[\]{}]++')


def holds_records(file: TextFile) -> bool:
    """Whether a file met in a folder is data, as opposed to the JSON metadata that often lies beside it."""
    suffix = file.path.suffix.lower()
    if suffix not in JSON_SUFFIXES:
        return suffix in RECORD_SUFFIXES and not _has_other_columns(file)
    with file.path.open("rb") as stream:
        return bool(re.search(rb'"raw"\s*:\s*\[', stream.read(2**16).replace(b"\0", b"")))


def _has_other_columns(file: TextFile) -> bool:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        schema = pq.read_schema(file.path)
    except (pa.ArrowException, OSError, ValueError):
        return False  # reading it says what is wrong
    return "raw" not in schema.names or not pa.types.is_nested(schema.field("raw").type)


def read_records(file: TextFile, every_column: bool = False) -> list[Any]:
    if file.path.is_file() and file.path.stat().st_size > MAX_BYTES:
        raise file.error(None, "a record file has at most 128 MiB.", "Split it, or use .norm files.")
    records = _parquet(file, every_column) if file.path.suffix.lower() == ".parquet" else _json(file)
    if not records:
        raise file.error(None, "the file holds no records.", f"{SHAPE}.")
    return records


def _json(file: TextFile) -> list[Any]:
    text = replace(file, longest_line=MAX_BYTES).read()
    brackets = np.frombuffer(_NOT_BRACKETS.sub("", text).encode(), np.uint8)
    if np.where(np.isin(brackets, list(b"[{")), 1, -1).cumsum().max(initial=0) > MAX_NESTING:
        raise file.error(None, f"its values are nested more than {MAX_NESTING} deep.", f"{SHAPE}.")
    values, position = [], 0
    decode, next_value = json.JSONDecoder().raw_decode, re.compile(r"[^\s\ufeff]").search
    try:
        while found := next_value(text, position):
            value, position = decode(text, found.start())
            values.append(value)
    except json.JSONDecodeError as error:
        is_cut = not text[error.pos :].strip()
        remedy = "Was it cut short?" if is_cut else "Write it with json.dump: JSON takes straight double quotes."
        cause = f"this is not JSON ({error.msg.removesuffix(' at').lower()} at column {error.colno})."
        raise file.error(error.lineno, cause, remedy) from None
    except ValueError:
        raise file.error(None, "it holds a number of thousands of digits.", f"{SHAPE}.") from None
    return values[0] if len(values) == 1 and isinstance(values[0], list) else values


def _parquet(file: TextFile, every_column: bool) -> list[Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    too_large = file.error(None, "it unpacks to more than 128 MiB.", "Split it, or use .norm files.")
    try:
        with pq.ParquetFile(file.path) as table:
            groups = list(map(table.metadata.row_group, range(table.num_row_groups)))
            values = sum(group.column(n).num_values for group in groups for n in range(group.num_columns))
            if values > MAX_VALUES or sum(group.total_byte_size for group in groups) > MAX_BYTES:
                raise too_large
            names = table.schema_arrow.names
            columns = [name for name in names if every_column or name in ("raw", "norm", "lang", "pred")]
            records, size = [], 0
            for batch in table.iter_batches(1024, columns=columns):
                if (size := size + batch.nbytes) > MAX_BYTES:
                    raise too_large
                records += batch.to_pylist()
            return records
    except (pa.ArrowException, OSError, OverflowError, ValueError) as error:
        cause = f"cannot read it as Parquet ({str(error).splitlines()[0].rstrip('.')})."
        raise file.error(None, cause, "It is damaged, cut short or a Git LFS pointer: get it again.") from None
