"""Which column of a file is what, and which of its rows answers which item: by id, or else by position."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from functools import partial
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from sharedtask import Split, TextFile
from sharedtask.toolkit import quote
from sharedtask_kinds.columns import Values
from sharedtask_kinds.sheets import ANY_MORE, Sheet, first_line, format_in_name, read_json, read_lines, read_table
from sharedtask_kinds.stock import BadValue, listing

if TYPE_CHECKING:
    from sharedtask_kinds.items import ItemTask

OWN_SUFFIX = ".items.jsonl"
"""Of the files that imports and exports write. Their keys are fixed, whatever the options say."""
ID_NAMES = ("id", "idx", "index")
INPUT_NAMES = ("text", "sentence", "source", "input")
PREDICTION_NAMES = ("prediction", "predicted", "pred", "hypothesis")
UNNAMED = "(unnamed)"
"""The column of a file that has a value a line, or the last of an id and a value."""
_LIKE_AN_ID = r"|(.*[_ .-]|pair|q|u|gu|doc|sent|item|tweet|row)?(id|idx|index)"
"""A data frame's index has no name."""
_TOO_MANY_FOR_CHANCE = 10
"""So many rows with each number from 1 once are numbered, whatever the column is called."""


class ItemReader:
    def __init__(self, task: ItemTask) -> None:
        self.task, self.options = task, task.options
        self.id_names = [self.options.id, *ID_NAMES] if self.options.id else list(ID_NAMES)
        self.prediction_names = [*filter(None, [self.options.prediction]), *PREDICTION_NAMES]
        named = [*self.id_names, *self.prediction_names, *self.options.input, *self.options.gold, *self.options.columns]
        self.known_names = {name.lower() for name in (*named, *INPUT_NAMES, *task.gold_names)}

    def examples(self, gold: Sequence[TextFile], texts: Sequence[TextFile], *, maybe_gold: bool) -> Split:
        """With `maybe_gold`, a table of texts is labelled if it has the gold's column too."""
        first = (gold or texts)[0]
        if first.path.name.endswith(OWN_SUFFIX):
            return self._own(read_json(first), with_gold=bool(gold) or maybe_gold)
        sheets = [self._text_sheet(file) for file in texts]
        inputs = self._inputs(sheets) if sheets else None
        if gold:
            sheets = [self._answer_sheet(file, inputs, self._format(file)) for file in gold]
        elif not (maybe_gold and self._has_gold(sheets[0])):
            return Split(inputs)
        inputs = inputs or self._inputs(sheets[:1], may_lack_text=True)
        is_apart = bool(gold and texts)
        orders = [
            self._rows_for(sheet, inputs) if is_apart or n else range(len(inputs)) for n, sheet in enumerate(sheets)
        ]
        columns = [
            [column[row] for row in rows]
            for sheet, rows in zip(sheets, orders, strict=True)
            for column in self._gold_columns(sheet)
        ]
        return Split(inputs, Values(_parsed(sheets[0], orders[0], zip(*columns, strict=True), self.task.parse_gold)))

    def predictions(self, file: TextFile, expected: Split, *, own: bool = False) -> Values:
        sheet = self._answer_sheet(file, expected.inputs, None if own else format_in_name(file))
        every_row = range(len(sheet.lines))
        wide = [name.lower() for name in self.options.gold]
        if len(wide) > 1 and not self.task.is_free_text and sheet.columns.keys() >= set(wide):
            cells = zip(*sheet.require(wide, "gold"), strict=True)
            answers = _parsed(sheet, every_row, cells, self.task.parse_gold)
        else:
            answers = _parsed(sheet, every_row, self._prediction_column(sheet), self.task.parse)
        rows = self._rows_for(sheet, expected.inputs)
        if expected.gold is not None:
            self.task.doubt(sheet, answers, expected.gold)
        return Values(answers[row] for row in rows)

    def _own(self, sheet: Sheet, *, with_gold: bool) -> Split:
        [texts] = sheet.require(["input"], "input")
        inputs = self.task.inputs_of(texts)
        inputs.ids = _ids(sheet, "id") if "id" in sheet.columns else None
        if not with_gold or "gold" not in sheet.columns:
            return Split(inputs)
        cells = ([cell] for cell in sheet.columns["gold"])
        return Split(inputs, Values(_parsed(sheet, range(len(texts)), cells, self.task.parse_gold)))

    def _format(self, file: TextFile) -> str | None:
        options = self.options
        names_columns = options.columns or options.id or options.input or options.gold
        if file.path.suffix.lower() == ".json" or not options.format:
            return format_in_name(file) or ("tsv" if names_columns else None)
        return format_in_name(file) or str(options.format)

    def _text_sheet(self, file: TextFile) -> Sheet:
        return self._sheet(file, self._format(file) or "lines", None, is_answers=False)

    def _answer_sheet(self, file: TextFile, inputs: Values | None, format: str | None) -> Sheet:
        if format is None:
            first, file = first_line(file)
            format = self._format_of_answers(first, inputs.ids or () if inputs else ())
        return self._sheet(file, format, inputs, is_answers=True)

    def _format_of_answers(self, first: str, ids: Collection[str]) -> str:
        """Of a file whose name does not tell, by its first line."""
        is_free_text = self.task.is_free_text
        if re.match(r'\{\s*"', first) and (not is_free_text or any(f'"{n}"' in first for n in self.prediction_names)):
            return "jsonl"
        id_names = [name.lower() for name in self.id_names]
        if "\t" in first:
            start = first.partition("\t")[0].strip()
            is_table = start in ids or start.lower() in id_names or first.count("\t") + 1 == len(self.options.columns)
            return "tsv" if is_table or not is_free_text else "lines"
        start, comma, _ = first.partition(",")
        if comma and not is_free_text and (start.lower() in id_names or (start in ids and not self.task.may_be_blank)):
            return "csv"
        return "lines"

    def _sheet(self, file: TextFile, format: str, inputs: Values | None, *, is_answers: bool) -> Sheet:
        if format == "jsonl":
            sheet = read_json(file)
        elif format == "lines":
            sheet = self._lines(file, len(inputs) if inputs else None, is_answers=is_answers)
        else:
            naming = partial(self._names, file, is_answers)
            sheet = read_table(file, format, naming, quoted=self.options.quoted and file.path.suffix != ".pred")
        if not sheet.lines:
            raise file.error(None, "it holds no items.", "Give it a line for each.")
        return sheet

    def _lines(self, file: TextFile, count: int | None, *, is_answers: bool) -> Sheet:
        sheet = read_lines(file, UNNAMED, count=count, keep_blank=self.task.may_be_blank or not is_answers)
        cells = sheet.columns[UNNAMED]
        if len(cells) > 1 and all("\t" in cell for cell in cells) and self.options.format != "lines":
            remedy = 'If it is a table, end its name in .tsv. If the tabs are text, set format = "lines" in task.toml.'
            raise sheet.error(0, "every line has a tab in it.", remedy)
        may_have_header = len(cells) == count + 1 if count else is_answers and not self.task.is_free_text
        if may_have_header and cells and cells[0].lower() in self.known_names:
            return Sheet(file, sheet.lines[1:], {UNNAMED: cells[1:]})
        return sheet

    def _names(self, file: TextFile, is_answers: bool, first: list[str]) -> Sequence[str] | None:
        """The columns of a table that has no header; `None` if its first row is one."""
        declared, gold = self.options.columns, self.options.gold or self.task.gold_names
        is_known = [cell.lower() in self.known_names for cell in first]
        if all(is_known) or (any(is_known) and not declared):
            return None
        if len(first) == 1 and sum(part.lower() in self.known_names for part in re.split("[,;|\t]", first[0])) > 1:
            remedy = "A .tsv file has tabs between its columns, and a .csv file commas. Rename it, or save it anew."
            raise file.error(None, f"its header {quote(first[0])} reads as one column.", remedy)
        if len(first) == len(declared) or (declared[-1:] == [ANY_MORE] and len(first) >= len(declared) - 1):
            return list(declared)
        unlabelled = [name for name in declared if name not in (*gold, ANY_MORE)]
        if not is_answers and len(first) == len(unlabelled):
            return unlabelled
        if is_answers and len(first) <= 2:
            return None if any(is_known) else [self.id_names[0], UNNAMED][-len(first) :]
        cause = f"its first row has {len(first)} columns, and is no header: {listing(first)}."
        if declared:
            raise file.error(None, cause, f"Give it the columns {listing(declared)}, or a header.")
        remedy = (
            "In task.toml, name the header's columns as `input` and `gold`, or list them as `columns` if it has none."
        )
        raise file.error(None, cause, remedy)

    def _input_names(self, sheet: Sheet) -> list[str]:
        return [name.lower() for name in self.options.input or [sheet.first_of(INPUT_NAMES) or INPUT_NAMES[0]]]

    def _id_name(self, sheet: Sheet) -> str | None:
        return None if self.options.id == "" else sheet.first_of(self.id_names)

    def _inputs(self, sheets: Sequence[Sheet], *, may_lack_text: bool = False) -> Values:
        """Gold that stands alone may lack the texts, which are then empty. Any other column could be the text."""
        first, count = sheets[0], len(sheets[0].lines)
        columns = []
        for sheet in sheets:
            if may_lack_text and sheet.columns.keys() <= self._answer_names(sheet):
                columns.append([""] * count)
            else:
                columns += map(sheet.texts, [UNNAMED] if UNNAMED in sheet.columns else self._input_names(sheet))
            _check_count(sheet, count, f"{first.file} has {count:,}")
        if self.options.id and UNNAMED not in first.columns:
            first.require([self.options.id], "id")
        name = self._id_name(first)
        if self.options.id is None and not name:
            self._check_undeclared_ids(first)
        texts = columns[0] if len(columns) == 1 else zip(*columns, strict=True)
        return Values(texts, _ids(first, name) if name else None)

    def _check_undeclared_ids(self, sheet: Sheet) -> None:
        """Sorted by such ids, predictions would pass for numbered rows. An import drops the column, so refuse now."""
        count = len(sheet.lines)
        used = {*self._input_names(sheet), *map(str.lower, self._gold_names(sheet))}
        for name, cells in sheet.columns.items():
            may_be_ids = count >= _TOO_MANY_FOR_CHANCE or re.fullmatch(_LIKE_AN_ID, name)
            if name not in used and may_be_ids and _is_shuffled_numbering(cells):
                cause = f"its column {quote(name)} seems to hold ids, which are not in the order of its rows."
                remedy = 'Call it id, or name it in task.toml, as `id` under [options]; id = "" takes rows by position.'
                raise sheet.file.error(None, cause, remedy)

    def _gold_names(self, sheet: Sheet) -> list[str]:
        if UNNAMED in sheet.columns:
            return [UNNAMED]
        return list(self.options.gold or [sheet.first_of(self.task.gold_names) or self.task.gold_names[0]])

    def _answer_names(self, sheet: Sheet) -> set[str]:
        return {name.lower() for name in (*self.id_names, *self._gold_names(sheet), "")}

    def _gold_columns(self, sheet: Sheet) -> list[list[Any]]:
        return sheet.require(self._gold_names(sheet), "gold")

    def _has_gold(self, sheet: Sheet) -> bool:
        if UNNAMED in sheet.columns or not sheet.first_of(self._gold_names(sheet)):
            return False
        return any(cell not in ("", None) for column in self._gold_columns(sheet) for cell in column)

    def _prediction_column(self, sheet: Sheet) -> list[Any]:
        """The one named as such, or the only one there is. Beside another, the gold's column may hold the gold."""
        taken = {*self._input_names(sheet), *map(str.lower, self.id_names), ""}
        names = [name for name in sheet.columns if name not in taken]
        if named := sheet.first_of(name for name in self.prediction_names if name.lower() in names):
            return sheet.columns[named]
        if len(names) > 1 and list(sheet.columns) == [name.lower() for name in self.options.columns]:
            names = [name.lower() for name in self._gold_names(sheet) if name.lower() in names]
        if len(names) != 1:
            cause = f"none of its columns is plainly the predictions: {listing(sheet.columns)}."
            remedy = f"Call that column {self.prediction_names[0]}, or add {sheet.file.setting('prediction=NAME')}."
            raise sheet.file.error(None, cause, remedy)
        return sheet.columns[names[0]]

    def _rows_for(self, sheet: Sheet, inputs: Values) -> Sequence[int]:
        """The sheet's row for each of the inputs."""
        name = self._id_name(sheet)
        if inputs.ids and name:
            rows: Sequence[int] = _rows_by_id(sheet, _ids(sheet, name), inputs.ids)
        else:
            rows = range(len(inputs))
            _check_count(sheet, len(inputs), f"there are {len(inputs):,} inputs")
            if inputs.ids:
                self._check_unnamed_ids(sheet, inputs.ids)
            if self.options.id != "" and not self._has_texts(sheet, inputs):
                _check_numbering(sheet)
        if self._has_texts(sheet, inputs):
            self._check_texts(sheet, rows, inputs)
        return rows

    def _check_unnamed_ids(self, sheet: Sheet, ids: list[str]) -> None:
        """Rows that are taken by position must not hold the ids, in another order, under some other name."""
        for name in (name for name in sheet.columns if name not in (*self.known_names, UNNAMED, "")):
            found = list(map(str, sheet.columns[name]))
            if found != ids and set(found) == set(ids):
                cause = f"its column {quote(name)} seems to hold the ids, in another order than the inputs."
                raise sheet.file.error(
                    None, cause, f"Call it {self.id_names[0]} or, if these are no ids, leave it out."
                )

    def _has_texts(self, sheet: Sheet, inputs: Values) -> bool:
        return sheet.columns.keys() >= set(self._input_names(sheet)) and any(inputs)

    def _check_texts(self, sheet: Sheet, rows: Sequence[int], inputs: Values) -> None:
        found = list(zip(*map(sheet.texts, self._input_names(sheet)), strict=True))
        pairs = (
            (row, " ".join(found[row]), text if isinstance(text, str) else " ".join(text))
            for row, text in zip(rows, inputs, strict=True)
        )
        differing = [pair for pair in pairs if pair[1] != pair[2] and pair[1].split() != pair[2].split()]
        if not differing:
            return
        row, theirs, ours = differing[0]
        wanted, given = next(
            pair for pair in zip_longest(ours.split(), theirs.split(), fillvalue="") if len({*pair}) > 1
        )
        cause = f"expected the token {quote(wanted)}, found {quote(given)}, in {quote(theirs)}"
        if not self.options.by_position:
            remedy = f"Check the subset, the split and the order. {sheet.file.setting('by_position=true')} accepts it."
            raise sheet.error(row, f"{cause}.", remedy)
        sheet.file.note(f"accepted although {len(differing):,} of its texts differ. In {sheet.place(row)}: {cause}.")


def _parsed(sheet: Sheet, rows: Sequence[int], cells: Any, parse: Callable[[Any], Any]) -> list[Any]:
    values: list[Any] = []
    try:
        for cell in cells:
            values.append(parse(cell))
    except BadValue as bad:
        raise sheet.error(rows[len(values)], bad.cause, bad.remedy) from None
    return values


def _ids(sheet: Sheet, name: str) -> list[str]:
    ids = sheet.texts(name)
    first_rows: dict[str, int] = {}
    for row, each in enumerate(ids):
        if not each:
            raise sheet.error(row, "the id is missing.", "Give each item one.")
        if first_rows.setdefault(each, row) != row:
            cause = f"the id {quote(each)} is repeated from {sheet.place(first_rows[each])}."
            raise sheet.error(row, cause, 'Give each id once. If this column is no id, set id = "" in task.toml.')
    return ids


def _rows_by_id(sheet: Sheet, found: Sequence[str], wanted: Sequence[str]) -> list[int]:
    row_of, known = {each: row for row, each in enumerate(found)}, set(wanted)
    for each, row in row_of.items():
        if each not in known:
            remedy = f"The ids are like {quote(wanted[0])}. Is the file for another subset or split?"
            raise sheet.error(row, f"no input has the id {quote(each)}.", remedy)
    if missing := [each for each in wanted if each not in row_of]:
        cause = f"it ends without {len(missing):,} of the {len(wanted):,} ids: {listing(missing[:5])}."
        raise sheet.error(-1, cause, "Give a row for each id.")
    return [row_of[each] for each in wanted]


def _check_count(sheet: Sheet, count: int, expectation: str) -> None:
    if len(sheet.lines) != count:
        remedy = "Give one for each input, in their order. Is it cut short, or for another subset or split?"
        cause = f"it has {len(sheet.lines):,} items, but {expectation}."
        raise sheet.error(min(count, len(sheet.lines) - 1), cause, remedy)


def _is_shuffled_numbering(cells: Sequence[Any]) -> bool:
    found = [str(cell).strip() for cell in cells]
    start = 0 if "0" in found else 1
    numbers = list(map(str, range(start, start + len(found))))
    return found != numbers and set(found) == set(numbers)


def _check_numbering(sheet: Sheet) -> None:
    """Rows that are taken by position must not have ids that say otherwise."""
    for name in (name for name in sheet.columns if re.fullmatch(_LIKE_AN_ID, name)):
        ids = [str(cell) for cell in sheet.columns[name]]
        start = 0 if ids[0] == "0" else 1
        for row, each in enumerate(ids):
            if each != str(start + row):
                remedy = 'Name the data\'s column of ids in task.toml, as `id`; id = "" takes rows by position.'
                raise sheet.error(row, f"the id {quote(each)} is not this row's number, and no input has it.", remedy)
