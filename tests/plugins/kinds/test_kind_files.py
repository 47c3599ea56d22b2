"""The files that shared tasks ship, and what is said of faulty ones."""

import pytest

import sharedtask

SEMEVAL = 'id\ttext\tlabel\n11\tsay "hi\ta\n12\tb, c\tb\n13\td\tb\n14\te\ta\n'
CONLL = "-DOCSTART- -X- -X- O\n\nEU NNP I-NP I-ORG\n# # O O\n\nPeter NNP I-NP I-PER\nLee NNP I-NP I-PER\n"
TAGGED = "EU\tB-ORG\n#\tO\n\nPeter\tB-PER\nLee\tO\n"
UPOS = "options = { spans = false, token_column = 2, tag_column = 4 }"
NUMBERED = '{"tokens": ["a", "b"], "ner_tags": [1, 0]}'
NESTED = '{"t": {"de": "a"}}\n{"t": {"de": "b"}}'
INFLECTION = 'options = { columns = ["lemma", "form", "tags"], input = ["lemma", "tags"], gold = "form" }'
STS = 'options = { columns = ["genre", "score", "a", "b", "*"], input = ["a", "b"] }'
EMOTIONS = 'options = { input = "Tweet", gold = ["joy", "fear"] }'
WIDE = "ID\tTweet\tjoy\tfear\nx\ta\t1\t1\ny\tb\t0\t0\n"
CONLLU = "# sent_id = 1\n1-2\tdel\t_\t_\n1\tde\tde\tADP\n2\tel x\tel\tDET\n"


@pytest.fixture
def score(task_of, write):
    """The run for a gold file and a file of predictions, each given as its name and its text."""

    def run(kind, more, gold, predictions, **keywords):
        task = task_of(kind, {"numbers": "mae", "texts": "exact_match"}.get(kind, "accuracy"), more)
        return sharedtask.score(
            task, write(f"out/{predictions[0]}", predictions[1].encode()), gold=write(*gold), **keywords
        )

    return run


@pytest.mark.parametrize(
    ("predictions", "accuracy"),
    [
        (("lines", "a\nb\nb\nb\n"), 75),
        (("saved.txt", "\ufeffa \r\nb\r\n\r\nb\r\nb\r\n\r\n"), 75),
        (("headed.txt", "label\na\nb\nb\nb\n"), 75),
        (("shuffled.txt", "14\tb\n11\ta\n13\tb\n12\tb\n"), 75),
        (("commas.txt", "14,b\n11,a\n13,b\n12,b\n"), 75),
        (("kaggle.csv", "Id,Category\n14,b\n11,a\n13,b\n12,b\n"), 75),
        (("excel.csv", "id;label;;\n14;b;;\n11;a;;\n13;b;;\n12;b;;\n;;;\n"), 75),
        (("both.tsv", "id\tlabel\tpred\n14\ta\tb\n11\ta\ta\n13\tb\tb\n12\tb\tb\n"), 75),
        (("a.jsonl", "".join(f'{{"id": {n}, "label": "a"}}\n' for n in (12, 11, 14, 13))), 50),
    ],
)
def test_predictions_by_position_or_by_id(score, predictions, accuracy):
    assert score("labels", "", ("gold.tsv", SEMEVAL), predictions).overall["accuracy"] == accuracy


@pytest.mark.parametrize(
    ("kind", "more", "gold", "predictions", "name", "value"),
    [
        ("labels", "", "g.tsv:sentence\tlabel\na\t0\nb\t1\n", "p.tsv:index\tprediction\n0\t0\n1\t0\n", "accuracy", 50),
        ("labels", "", "g.csv:7,OFF\n9,NOT\n", "p.csv:9,NOT\n7,OFF\n", "accuracy", 100),
        ("labels", 'options = { labels = [0, 1], names = ["no", "yes"] }', "g:0\n1\n", "p:no\n0\n", "accuracy", 50),
        ("labels", "options.multiple = true", "g:a,b\n\nc\n", "p:['b', 'a']\n\n\n\n", "jaccard", 200 / 3),
        ("labels", EMOTIONS, f"g.txt:{WIDE}", "p.txt:ID\tjoy\tfear\ny\t0\t0\nx\t1\t0\n", "micro_recall", 50),
        ("labels", EMOTIONS, f"g.txt:{WIDE}", "p.txt:y\t\nx\tjoy\n", "micro_recall", 50),
        ("numbers", STS, "g.txt:news\t4.5\ta\tb\tx\nnews\t1\tc\td\n", "p:4\n1e0\n", "mae", 0.25),
        ("texts", 'options.gold = "t.de"', f"g.jsonl:{NESTED}", "p:a\n\n", "exact_match", 50),
        ("texts", INFLECTION, "g:go\twent\tPST\ndo\tdid\tPST\n", "p:go\tgoed\tPST\ndo\tdid\tPST\n", "exact_match", 50),
        ("texts", "", "g:a\tb\n1,2\n", "p:a\tb\n1,2\n", "exact_match", 100),
        ("tags", "", f"g:{CONLL}", f"p:{TAGGED}", "span_f1", 50),
        ("tags", "", f"g:{CONLL}", "p:B-ORG\nO\n\n\nB-PER\nO\n", "span_f1", 50),
        ("tags", "", f"g:{CONLL}", "p:EU I-ORG B-ORG\n# O O\n\nPeter I-PER B-PER\nLee I-PER O", "span_f1", 50),
        ("tags", 'options.labels = ["O", "B-x"]', f"g.jsonl:{NUMBERED}", "p:B-x\nO", "span_f1", 100),
        ("tags", UPOS, f"g:{CONLLU}", "p:ADP\nADP", "accuracy", 50),
    ],
)
def test_files_as_tasks_ship_them(score, kind, more, gold, predictions, name, value):
    assert score(kind, more, gold.split(":", 1), predictions.split(":", 1)).overall[name] == pytest.approx(value)


@pytest.mark.parametrize(
    ("kind", "gold", "predictions", "message"),
    [
        ("labels", SEMEVAL, "a\nb\nB\na\n", 'p:3: unknown label "B"'),
        ("labels", SEMEVAL, "a\nb\n\na\n", "p:3: the label is missing"),
        ("labels", SEMEVAL, "a\nb\nb\n", "p:3: it has 3 items, but there are 4 inputs"),
        ("labels", SEMEVAL, "11\ta\n12\ta\n11\ta\n14\ta\n", 'p:3: the id "11" is repeated from line 1'),
        ("labels", SEMEVAL, "11\ta\n12\ta\n14\ta\n", 'p:3: it ends without 1 of the 4 ids: "13"'),
        ("labels", SEMEVAL, "11\ta\n15\ta\n", 'p:2: no input has the id "15"'),
        ("labels", SEMEVAL, "11\ta\n12\n", "p:2: found 1 columns, not 2"),
        ("labels", SEMEVAL, SEMEVAL.replace("b, c", "b, k"), 'p:3: expected the token "c", found "k"'),
        ("labels", SEMEVAL, "id\tlabel\tmine\n11\ta\tb\n", "none of its columns is plainly the predictions"),
        ("labels", "text\tlabel\nx\ta\ny\tb\n", "1\tb\n0\ta\n", 'p:2: the id "0" is not this row\'s number'),
        ("labels", SEMEVAL, "example\tpred\n14\ta\n11\ta\n12\tb\n13\tb\n", '"example" seems to hold the ids'),
        ("labels", "text\tgold\nx\ta\n", "a\n", 'no column "label", only "text, gold"'),
        ("labels", "text,label\nx,a\n", "a\na\n", 'its header "text,label" reads as one column'),
        ("labels", "tweet\tlabel\nx\ta\n", "a\n", 'no column "text", only "tweet, label"'),
        ("numbers", "score\n1\n2\n", "1\nnan\n", 'p:2: "nan" is not a number'),
        ("numbers", "score\n1\n2\n", "1,5\n2\n", 'p:1: "1,5" is not a number'),
        ("texts", "target\na\nb\n", "1\ta\n2\tb\n", "p:1: every line has a tab in it"),
        ("tags", CONLL, TAGGED.replace("Lee", "Li"), 'p:5: expected the token "Lee", found "Li"'),
        ("tags", CONLL, TAGGED.replace("Peter\tB-PER\n", ""), 'p:4: expected the token "Peter", found "Lee"'),
        ("tags", CONLL, TAGGED.replace("\n\n", "\n"), "p:1: sentence 1 has 4 tokens, not 2"),
        ("tags", CONLL, TAGGED.replace("B-PER", "PER"), 'p:4: unknown tag "PER"'),
        ("tags", CONLL, TAGGED.replace("Lee\tO", "Lee"), 'p:5: "Lee" has 1 columns'),
        ("tags", CONLL, TAGGED.lower().replace("b-", "B-"), 'p:1: expected the token "EU"'),
        ("tags", CONLL, "B-org\nO\n\nO\nO\n", 'p:1: the gold has none of its labels, such as "org"'),
        ("tags", CONLL, "EU\n#\n\nPeter\nLee\n", "it holds no tags"),
    ],
)
def test_a_fault_gets_its_file_line_and_cause(score, kind, gold, predictions, message):
    with pytest.raises(sharedtask.InputError) as caught:
        score(kind, 'options.labels = ["a", "b"]' if kind == "labels" else "", ("g.tsv", gold), ("p", predictions))
    assert message in str(caught.value)


@pytest.mark.parametrize("key", ["prediction", "predictions", "pred_tags", "predicted_ner_tags", "y_pred"])
def test_gold_and_predicted_tags_in_one_object_are_told_apart(score, key):
    both = f'{{"tokens": ["a", "b"], "ner_tags": ["B-x", "O"], "{key}": ["B-x", "B-x"]}}'
    assert score("tags", "", ("g.jsonl", both), ("p.jsonl", both)).overall["accuracy"] == 50


def test_tags_appended_to_the_gold_are_not_scored_as_perfect(score):
    option, gold = "options.tag_column = 2", ("g", "a B-x NN\nb O VB\n")
    with pytest.raises(sharedtask.InputError, match="its column 2 is the gold"):
        score("tags", option, gold, ("p", "a B-x NN O\nb O VB O\n"))
    assert score("tags", option, gold, ("p", "a B-x _\nb O _\n")).overall["accuracy"] == 100


@pytest.mark.parametrize(("column", "start", "size"), [("tweet_id", 1, 2), ("tweet_id", 0, 2), ("example", 1, 10)])
def test_predictions_sorted_by_undeclared_ids_never_go_by_position(score, column, start, size):
    rows = [f"{n}\tlabel{n}\n" for n in range(start, start + size)]
    header, predictions = f"{column}\tlabel\n", ("p", "".join(rows))
    in_order, shuffled = (("g.tsv", f"text\t{header}x\t" + "x\t".join(each)) for each in (rows, rows[::-1]))
    with pytest.raises(sharedtask.InputError, match=f'"{column}" seems to hold ids'):
        score("labels", "", shuffled, predictions)
    assert score("labels", f'options.id = "{column}"', shuffled, predictions).overall["accuracy"] == 100
    assert score("labels", 'options.id = ""', shuffled, predictions).overall["accuracy"] == 0
    assert score("labels", "", in_order, predictions).overall["accuracy"] == 100


def test_what_is_accepted_with_doubt_is_noted(score):
    moved = score("tags", "options.by_position = true", ("g", CONLL), ("p", TAGGED.replace("Lee", "Li")))
    assert "scored by position, although 1 of its tokens differ. On line 5" in moved.notes[0]
    with pytest.raises(sharedtask.InputError, match='p:4: expected the token "Peter"'):
        score("tags", "options.by_position = true", ("g", CONLL), ("p", "E\tO\n#\tO\n\nLee\tO\n"))
    assert '"B", first on line 3' in score("labels", "", ("g.tsv", SEMEVAL), ("p", "a\nb\nB\na\n")).notes[0]


@pytest.fixture
def shipped(task_of, write):
    """Two subsets with labels of their own. The test text has ids, and its gold a file and an order of its own."""
    for subset, (a, b) in {"x": "ab", "y": "cd"}.items():
        write(f"task/data/{subset}-dev.tsv", f"key\ttweet\tclass\n1\tone\t{a}\n2\ttwo\t{b}\n3\tthree\t{b}\n")
        write(f"task/data/{subset}-test.tsv", "key\ttweet\n8\teight\n9\tnine\n")
        write(f"task/data/answers/{subset}.csv", f"9,{b}\n8,{a}\n")
    return task_of(
        "labels",
        "accuracy",
        """subsets = ["x", "y"]
options = { id = "key", input = "tweet", gold = "class", labels = ["a", "b"] }
per_subset.y.options.labels = ["c", "d"]
datasets.main.path = "data"
datasets.main.files = [
{ split = "dev", gold = "{subset}-dev.tsv" },
{ split = "test", input = "{subset}-test.tsv", gold = "answers/{subset}.csv" },
]""",
    )


def test_the_fit_tells_the_split_or_the_user_must(shipped, write):
    run = sharedtask.score(shipped, write("out/y.txt", "c\nc\n").parent)
    assert (run.split, run.subsets["y"]["accuracy"]) == ("test", 50)
    assert sharedtask.score(shipped, write("out/y.txt", "c\nd\nd\n")).split == "dev"
    with pytest.raises(sharedtask.InputError, match=r'y\.txt:2: unknown label "a"'):
        sharedtask.score(shipped, write("out/y.txt", "c\na\n"))
    write("task/data/y-dev.tsv", "key\ttweet\tclass\n1\tone\tc\n2\ttwo\td\n")
    with pytest.raises(sharedtask.UsageError, match="both the dev and the test set"):
        sharedtask.score(shipped, write("out/y.txt", "c\nc\n"))


def test_gold_is_not_taken_for_predictions_however_it_is_saved(shipped, write):
    write("out/x.csv", b"9,b\r\n8,a\r\n")
    run = sharedtask.score(shipped, write("out/y.csv", "9,c\n8,c\n").parent, split="test")
    assert list(run.subsets) == ["y"] and "Left out as gold or input text" in run.notes[0]


def test_the_participants_copy_has_no_test_gold_and_reads_predictions_alike(shipped, write, tmp_path):
    sharedtask.export_data(shipped, copy := tmp_path / "copy")
    assert (copy / "y/test.items.jsonl").read_text() == '{"id": "8", "input": "eight"}\n{"id": "9", "input": "nine"}\n'
    run = sharedtask.run(copy, "majority", split="test", log=False, jobs=1, out=tmp_path / "run")
    assert not run.overall and (tmp_path / "run/y/test.pred").read_text() == "id\tprediction\n8\tc\n9\tc\n"
    assert sharedtask.score(shipped, tmp_path / "run").overall["accuracy"] == 50
    [checked] = sharedtask.validate(copy, write("y.tsv", "key\tmine\n9\td\n8\tc\n")).checked
    assert list(checked.predictions) == ["c", "d"]


def test_shipped_files_serve_as_a_data_folder_and_as_an_import(shipped, write, tmp_path):
    moved = (tmp_path / "task/data").rename(tmp_path / "elsewhere")
    predictions = write("y.txt", "c\nc\n")
    assert sharedtask.score(shipped, predictions, data=moved).overall["accuracy"] == 50
    sharedtask.import_data(shipped, moved, dataset="copied")
    assert sharedtask.score(shipped, predictions, dataset="copied").overall["accuracy"] == 50
    (moved / "y-test.tsv").unlink()
    with pytest.raises(sharedtask.InputError, match=r"y-test\.tsv is missing"):
        sharedtask.score(shipped, predictions, data=moved, split="test")
