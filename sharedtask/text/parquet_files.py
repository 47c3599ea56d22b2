"""A Parquet table, read in batches of rows and written again with more columns.

A Parquet file ends in an index, so nothing can be added to one. Its rows are gathered in a draft of Arrow streams,
which an interrupted `predict` can go on with, and become Parquet at the end.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from sharedtask.base.errors import quote
from sharedtask.text.table_files import Rows, as_cell, no_such_column
from sharedtask.text.text_file import BLOCK_BYTES, TextFile

MOST_ROWS = 20_000
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view(), pa.null())


@dataclass
class _ParquetRows(Rows):
    table: Any

    def write(self, stream: BinaryIO, added: Mapping[str, Sequence[Any]]) -> None:
        table = self.table
        for name, values in added.items():
            if name in table.column_names:
                raise self.name_taken(name)
            cells = [as_cell(value) if isinstance(value, list | tuple | dict) else value for value in values]
            table = table.append_column(name, pa.array(cells))
        draft = pa.BufferOutputStream()
        with pa.ipc.new_stream(draft, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
            writer.write_table(table)
        stream.write(draft.getvalue())


def read_parquet(file: TextFile, columns: Sequence[str]) -> Iterator[Rows]:
    try:
        with pq.ParquetFile(file.path, buffer_size=BLOCK_BYTES, pre_buffer=False) as parquet:
            _check_columns(file, parquet.schema_arrow, columns)
            first_row = 1
            for table in _tables(parquet):
                cells = [table.column(column).to_pylist() for column in columns]
                yield _ParquetRows(file, range(first_row, first_row + len(table)), cells, table)
                first_row += len(table)
    except (OSError, pa.ArrowException, UnicodeDecodeError) as error:
        cause = f"cannot read it as Parquet ({str(error).splitlines()[0]})."
        raise file.error(None, cause, "Check the path, and that the file is whole.") from None


def write_parquet(draft: Path, stream: BinaryIO) -> None:
    """Turn what the rows wrote into a Parquet file."""
    schemas = []
    for table in _drafted(draft):  # a batch without any result does not tell its type
        if table.schema not in schemas:
            schemas.append(table.schema)
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    with pq.ParquetWriter(stream, schema, compression="zstd") as writer:
        for table in _drafted(draft):
            writer.write_table(table.cast(schema))


def _drafted(draft: Path) -> Iterator[Any]:
    with pa.OSFile(str(draft)) as source:
        while source.tell() < source.size():
            yield pa.ipc.open_stream(source).read_all()


def _check_columns(file: TextFile, schema: Any, columns: Sequence[str]) -> None:
    for column in columns:
        if schema.names.count(column) != 1:
            raise no_such_column(file, column, schema.names)
        kind = schema.field(column).type
        if (kind.value_type if pa.types.is_dictionary(kind) else kind) not in _TEXT_TYPES:
            raise file.error(None, f"the column {quote(column)} holds {kind}, and not text.", "Name the text's column.")


def _tables(parquet: Any) -> Iterator[Any]:
    """Each of a bounded size, also where the rows hold images or whole documents."""
    metadata = parquet.metadata
    if not metadata.num_rows:
        yield parquet.schema_arrow.empty_table()
    for group in range(metadata.num_row_groups):
        rows, size = metadata.row_group(group).num_rows, metadata.row_group(group).total_byte_size
        count = min(max(8 * BLOCK_BYTES * rows // max(size, 1), 1), MOST_ROWS)
        for batch in parquet.iter_batches(count, row_groups=[group]):
            yield pa.Table.from_batches([batch])
