"""The options of the four kinds."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from sharedtask import Meta, UsageError
from sharedtask.toolkit import quote

Tokenizer = Literal["13a", "intl", "zh", "char", "none", "ja-mecab", "ko-mecab"]


@dataclass
class ItemOptions:
    format: Annotated[Literal["lines", "tsv", "csv", "jsonl"] | None, "Of data files whose names do not tell."] = None
    columns: Annotated[list[str], "The columns of data files that have no header."] = field(default_factory=list)
    id: Annotated[str | None, "The column of ids; by default id, idx or index."] = None
    input: Annotated[list[str], "The column of the text, or one for each text."] = field(default_factory=list)
    gold: Annotated[list[str], "The column or columns of the gold."] = field(default_factory=list)
    prediction: Annotated[str | None, "The column of predictions, in a table with several."] = None
    quoted: Annotated[bool, "TSV files put fields in quotation marks, as CSV does."] = False
    by_position: Annotated[bool, "Accept predictions whose copy of the text differs, with a note."] = False


@dataclass
class LabelOptions(ItemOptions):
    labels: Annotated[list[str | int], "Every label; any other is refused."] = field(default_factory=list)
    names: Annotated[list[str], "A name for each of the labels, for views."] = field(default_factory=list)
    chosen: Annotated[list[str | int], "The labels that the chosen_ scores cover."] = field(default_factory=list)
    multiple: Annotated[bool, "An item has any number of labels."] = False
    separator: Annotated[str, Meta(min_length=1), "What stands between an item's labels."] = ","

    def __post_init__(self) -> None:
        if len(self.gold) > 1:  # a column of 0 and 1 for each label
            self.multiple, self.labels = True, list(self.gold)
        self.labels = list(dict.fromkeys(map(str, self.labels)))
        self.chosen = list(dict.fromkeys(map(str, self.chosen)))
        if self.names and len(self.names) != len(self.labels):
            raise UsageError("the option names needs one name for each of the option labels.")
        if strays := [label for label in self.chosen if label not in self.labels]:
            raise UsageError(f"the option chosen lists {quote(str(strays[0]))}, which is not in the option labels.")


@dataclass
class TextOptions(ItemOptions):
    tokenize: Annotated[Tokenizer, "sacreBLEU's tokenizer for BLEU."] = "13a"
    lowercase: Annotated[bool, "Every score ignores case."] = False
    word_order: Annotated[int, Meta(ge=0, le=4), "chrF's word n-grams; 2 gives chrF++."] = 0


@dataclass
class TagOptions:
    spans: Annotated[bool, "Tags mark spans, as B-PER, I-PER and O do."] = True
    labels: Annotated[list[str], "Every tag, or every type of span; any other is refused."] = field(
        default_factory=list
    )
    token_column: Annotated[int, Meta(ge=1), "Of a file with more than two columns, from 1."] = 1
    tag_column: Annotated[int | None, Meta(ge=1), "Likewise; by default the last."] = None
    input: Annotated[str, "In JSON Lines, the key of the tokens."] = "tokens"
    gold: Annotated[str, "In JSON Lines, the key of the tags."] = "tags"
    by_position: Annotated[bool, "Accept predictions whose tokens differ, with a note."] = False
