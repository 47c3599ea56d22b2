import tarfile

import pytest

import sharedtask

IMPORT = "data import --task wordalign --format json --dataset"


def parts(result):
    return {(part["subset"], part["split"]): (part["sentences"], part["gold"]) for part in result.json["parts"]}


@pytest.mark.slow
def test_all_the_organizers_archives_import_and_dice_runs_on_the_full_corpus(cli, shared):
    archives = sorted((shared / "data/wpt-archives").iterdir())
    french = cli(IMPORT, "wpt03", *archives)
    expected = {"train": (1_130_104, False), "dev": (37, True), "test": (447, True)}
    assert parts(french) == {("en-fr", split): value for split, value in expected.items()}
    assert "--dataset wpt05" in french.err
    assert "differs" not in french.err
    result = cli("run --task wordalign --system dice --dataset wpt03 --split test --no-log --format json").json
    assert result["subsets"]["en-fr"]["aer"] < 25
    assert not result["complete"]


def test_a_partial_import_says_what_is_missing(cli, shared):
    result = cli(IMPORT, "wpt05", *(p for p in (shared / "data/wpt-archives").iterdir() if "French" not in p.name))
    assert parts(result) == {
        ("en-iu", "dev"): (25, True),
        ("en-iu", "test"): (75, False),
        ("ro-en", "test"): (200, False),
    }
    assert {"en-hi/test", "ro-en/train"} <= set(result.json["missing"])
    assert "data fetch" in cli("run --task wordalign --system dice --subset en-hi", status=1).err


def test_xl_wa_training_links_are_not_gold(cli, shared):
    imported = parts(cli(IMPORT, "xl-wa", shared / "data/xl-wa"))
    assert len(imported) == 20
    assert all(has_gold == (split == "dev") for (_, split), (_, has_gold) in imported.items())


def test_the_2003_romanian_test_set_is_the_2005_trial_set(cli, write, tmp_path, home):
    root = "Romanian-English"
    for number in (1, 2, 10):
        write(f"{root}/test/test.{number}.r", f"<s snum={number:04}> „da” a\u00a0b </s>\n".encode("cp1252"))
        write(f"{root}/test/test.{number}.e", f"<s snum={number:04}> yes </s>\n")
    write(f"{root}/answers/test.wa.nonullalign", "0001 1 1 S\n0010 2 1 S\n")
    write(f"{root}/FilePairs.training", "training/news/one.ro training/news/one.en\n")
    write(f"{root}/training/news/one.ro", "nu\n")
    write(f"{root}/training/news/one.en", "no\n")
    with tarfile.open(tmp_path / "both.tgz", "w:gz") as tar:
        tar.add(tmp_path / root, root)
    assert parts(cli(IMPORT, "wpt03", root)) == {("ro-en", "test"): (3, True), ("ro-en", "train"): (1, False)}
    assert set(parts(cli(IMPORT, "wpt05", "both.tgz"))) == {("ro-en", "dev"), ("ro-en", "train")}
    text = sharedtask.get_task("wordalign").read_split(home / "data/wordalign/wpt05/ro-en", "dev").inputs
    assert (text.numbers.tolist(), text[0].source) == ([1, 2, 10], ["„da”", "a\u00a0b"])


def test_the_hindi_layout(cli, write):
    write("English-Hindi.test/test.e", "<s snum=1> water </s>\n")
    write("English-Hindi.test/test.h", "<s snum=1> पानी है </s>\n")
    write("English-Hindi.test/test.wa.nonullalign", "1 1 1\n")
    write("training/acl2005englishV1.txt", "water\n")
    write("training/acl2005hindiV1.txt", "पानी\n")
    result = cli(IMPORT, "wpt05", "English-Hindi.test", "training")
    assert parts(result) == {("en-hi", "test"): (1, True), ("en-hi", "train"): (1, False)}


def test_a_users_own_test_set(cli, write):
    files = write("mine.talp", "1-1 2p2\n1-1\n"), write("mine.txt", "das Haus ||| the house\nja ||| yes\n")
    assert "gold_base=1" in cli(IMPORT, "own", *files, status=1).err
    result = cli(IMPORT, "own", *files, "--subset", "de-en", "--option", "gold_base=1")
    assert parts(result) == {("de-en", "test"): (2, True)}
    run = "run --task wordalign --system diagonal --dataset own --no-log --format json"
    assert "try --split test" in cli(run, status=1).err
    assert cli(run, "--split", "test").json["subsets"]["de-en"]["aer"] == 0
