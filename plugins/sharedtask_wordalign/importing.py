"""What `data import` recognizes: the 2003 and 2005 organizers' folders, XL-WA's tables, and a user's own files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from sharedtask import SPLITS, Found, InputError, Split, TextFile
from sharedtask.toolkit import quote, tokenize
from sharedtask_wordalign.examples import ParallelText
from sharedtask_wordalign.link_files import looks_like_links, read_links
from sharedtask_wordalign.placing import place_gold
from sharedtask_wordalign.sentence_files import join_parallel, read_parallel

PAIRS_BY_SUFFIX = {".f": "en-fr", ".r": "ro-en", ".i": "en-iu", ".h": "en-hi"}
PAIRS_BY_FOLDER = {"French": "en-fr", "Romanian": "ro-en", "Inuktitut": "en-iu", "Hindi": "en-hi"}
ENCODINGS = {"ro-en": ("cp1252", "cp1252"), "en-hi": ("latin-1", "utf-8")}
XL_WA_LANGUAGES = ("bg", "da", "es", "et", "hu", "it", "nl", "pt", "ru", "sl")
FilePair = tuple[TextFile, TextFile]


def recognize(files: Sequence[TextFile], gold_base: int | None) -> Iterator[Found]:
    found = [*_workshop(files, gold_base), *_tables(files, gold_base)]
    return iter(found or _own_files(files, gold_base))


def is_table(file: TextFile) -> bool:
    fields = file.peek()[0].strip("\n").partition("\n")[0].split("\t")
    return len(fields) > 2 and not fields[0].strip('"').isdigit() and looks_like_links(fields[2])


def read_table(file: TextFile, gold_base: int | None, with_gold: bool = True) -> Split:
    """`source<TAB>target<TAB>Pharaoh links` on each line."""
    columns: tuple[list[str], ...] = ([], [], [])
    for number, line in enumerate(file.read().rstrip(" \t\n").split("\n"), 1):
        fields = line.rstrip(" \t").split("\t")
        if len(fields) > 3 or (len(fields) == 1 and fields[0]):
            raise file.error(
                number, f"expected 3 columns, found {len(fields)}.", "Use source, target and links, with tabs."
            )
        for column, field in zip(columns, [*fields, "", ""], strict=False):
            column.append(field + "\n")
    source, target = (tokenize(["".join(column)]).sentences() for column in columns[:2])
    text = ParallelText(source, target)
    examples = place_gold(read_links(file, ["".join(columns[2])]), text, gold_base) if with_gold else Split(text)
    return _noted(examples, [file])


def _noted(examples: Split, files: Sequence[TextFile]) -> Split:
    notes = [*examples.notes, *(note for file in files for note in file.notes)]
    return replace(examples, notes=tuple(dict.fromkeys(notes)))


def _tables(files: Sequence[TextFile], gold_base: int | None) -> Iterator[Found]:
    for file in files:
        if file.path.suffix == ".tsv" and is_table(file):
            split, language = file.path.stem, file.path.absolute().parent.name
            if split in SPLITS and language in XL_WA_LANGUAGES:
                # XL-WA's training links are an aligner's output, not gold.
                read = partial(read_table, file, gold_base or 0, split != "train")
                yield Found(str(file), read, f"en-{language}", split, "xl-wa")
            else:
                yield Found(str(file), partial(read_table, file, gold_base))


def _own_files(files: Sequence[TextFile], gold_base: int | None) -> list[Found]:
    files = [file for file in files if not file.path.name.upper().startswith(("README", "LICEN"))]
    if not 0 < len(files) <= 3:
        return []
    gold = [file for file in files if looks_like_links(file.peek()[0])]
    texts = [file for file in files if file not in gold]
    if len(gold) > 1 or len(texts) not in (1, 2):
        raise InputError(
            f"cannot make a dataset of {', '.join(map(str, files))}.\n"
            "Give the text (one `source ||| target` file, or the source file and then the target file) with its gold."
        )

    def read() -> Split:
        text = read_parallel(texts)
        return _noted(place_gold(read_links(gold[0]), text, gold_base) if gold else Split(text), files)

    pair = "-".join(file.path.suffix[1:] for file in texts)
    return [Found(str(texts[0]), read, pair if re.fullmatch(r"([a-z]{2,3})-(?!\1$)[a-z]{2,3}", pair) else None)]


def _workshop(files: Sequence[TextFile], gold_base: int | None) -> Iterator[Found]:
    by_path = {file.path.absolute(): file for file in files}
    groups: dict[tuple[Path, str, str], list[FilePair]] = {}
    listed = set()
    for path, file in by_path.items():
        if path.stem == "FilePairs" and (subset := _subset_of_folder(path)):
            pairs = groups[path.parent, subset, path.suffix[1:]] = list(_listed_pairs(file, by_path))
            listed |= {side.path.absolute() for pair in pairs for side in pair}
    for path in sorted(by_path.keys() - listed, key=lambda p: [part.zfill(9) for part in re.split(r"[./\\]", str(p))]):
        subset, english = PAIRS_BY_SUFFIX.get(path.suffix), path.with_suffix(".e")
        if path.name == "acl2005hindiV1.txt":
            subset, english = "en-hi", path.with_name("acl2005englishV1.txt")
        if subset and english in by_path:
            pair = (by_path[path], by_path[english]) if subset == "ro-en" else (by_path[english], by_path[path])
            part = next((name for name in ("trial", "dev", "test") if path.name.startswith(name)), "training")
            groups.setdefault((path.parent, subset, part), []).append(pair)
    for (_, subset, part), pairs in groups.items():
        if pairs:
            folder = pairs[0][0].path.absolute().parent
            # The gold with NULL links serves both evaluations, so it is preferred.
            names = [f"{part}.wa.nullalign", f"{part}.wa", f"{part}.wa.nonullalign"]
            places = (place / name for name in names for place in (folder, folder.parent / "answers"))
            gold = next((by_path[path] for path in places if path in by_path), None)
            read = partial(_read_workshop, subset, pairs, gold, gold_base)
            for dataset, split in _homes(subset, part, pairs[0][0].path.absolute()).items():
                yield Found(str(pairs[0][0]).rpartition("/")[0] or str(folder), read, subset, split, dataset)


def _subset_of_folder(path: Path) -> str | None:
    names = (name for folder in path.parents for name in PAIRS_BY_FOLDER if re.search(f"{name}-|-{name}", folder.name))
    return PAIRS_BY_FOLDER.get(next(names, ""))


def _listed_pairs(listing: TextFile, by_path: dict[Path, TextFile]) -> Iterator[FilePair]:
    root = listing.path.absolute()
    folders = (root.parent, root.parent / root.suffix[1:])
    for number, line in enumerate(replace(listing, encoding="latin-1").lines(), 1):
        sides = []
        for name in line.split():
            # Inuktitut's list says test.f for the file test.i.
            paths = [folder / spelling for spelling in (name, re.sub(r"\.f$", ".i", name)) for folder in folders]
            if (side := next((by_path[path] for path in paths if path in by_path), None)) is None:
                raise listing.error(number, f"it lists {quote(name)}, which is missing.", "Unpack the whole archive.")
            sides.append(side)
        if len(sides) == 2:
            yield sides[0], sides[1]
        elif sides:
            raise listing.error(number, f"expected two file names, found {len(sides)}.", "Get the archive again.")


def _homes(subset: str, part: str, first_file: Path) -> dict[str, str]:
    """The split that the files are in each dataset."""
    split = {"training": "train", "trial": "dev", "dev": "dev"}.get(part, "test")
    if subset != "ro-en":
        return {"wpt03" if subset == "en-fr" else "wpt05": split}
    if split == "train":
        return {"wpt05": split, "wpt03": split}
    if split == "dev":
        return {"wpt05" if first_file.parent.name.endswith(".trial") else "wpt03": split}
    # The 2003 test set, files 1 to 10, became the 2005 trial set; the 2005 test set is files 11 to 16.
    is_2003 = re.fullmatch(r"test\.([1-9]|10)\.r", first_file.name)
    return {"wpt03": "test", "wpt05": "dev"} if is_2003 else {"wpt05": "test"}


def _read_workshop(subset: str, pairs: Sequence[FilePair], gold: TextFile | None, gold_base: int | None) -> Split:
    encodings = ENCODINGS.get(subset, ("latin-1", "latin-1"))
    sides = ([replace(file, encoding=e) for file, e in zip(pair, encodings, strict=True)] for pair in pairs)
    text = join_parallel([read_parallel(pair) for pair in sides], pairs[0][0])
    return _noted(place_gold(read_links(gold), text, gold_base), [gold]) if gold else Split(text)
