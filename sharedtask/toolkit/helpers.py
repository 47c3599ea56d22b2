"""What the toolkit passes on from the layers below it, since a lazy package can only name its own modules."""

from sharedtask.base.errors import quote
from sharedtask.display.views import in_context, shortened
from sharedtask.text.columns import Flags, Floats, Ints, digest_of, number_words, offsets_of, select_runs, sum_runs
from sharedtask.text.compression import open_output
from sharedtask.text.table_files import read_rows
from sharedtask.text.text_file import lines_side_by_side
from sharedtask.text.tokens import Tokens, as_arrow, as_numpy, tokenize, write_lines, write_pieces

__all__ = [
    "Flags",
    "Floats",
    "Ints",
    "Tokens",
    "as_arrow",
    "as_numpy",
    "digest_of",
    "in_context",
    "lines_side_by_side",
    "number_words",
    "offsets_of",
    "open_output",
    "quote",
    "read_rows",
    "select_runs",
    "shortened",
    "sum_runs",
    "tokenize",
    "write_lines",
    "write_pieces",
]
