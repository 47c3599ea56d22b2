import pytest

import sharedtask

HOSTILE = ["<script>document.title='hacked'</script>", "<img/src=x/onerror=alert(1)>", "[bold]", "=1+1", "{{7*7}}"]


@pytest.fixture
def visit(browser):
    """Open a report offline. It may log no error and ask for no other file."""
    page, complaints = browser.new_context(offline=True).new_page(), []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on("request", lambda request: request.is_navigation_request() or complaints.append(request.url))

    def open_report(path):
        page.goto(path.as_uri())
        return page

    yield open_report
    page.context.close()
    assert complaints == []


def test_the_report_sorts_and_browses(cli, log, visit, tmp_path):
    log("b", 30, 30, resources=[HOSTILE[0]])
    log("a", 2, 36)
    log("c", 29, 30)
    log("part", en=3)
    assert cli("report --task multilexnorm --out report.html").out.strip() == str(tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    systems = page.locator(".board tbody th")
    assert systems.all_inner_texts() == ["b", "c", "a", "part"]
    assert HOSTILE[0] in page.inner_text(".board")
    assert page.locator(".board .whisker").count() == 4
    page.click(".board th:text-is('System')")
    assert systems.all_inner_texts() == ["a", "b", "c", "part"]
    for order in (["a", "c", "b", "part"], ["b", "c", "a", "part"]):
        page.click(".heat th:text-is('de')")
        assert page.locator(".heat tbody th").all_inner_texts() == order
    assert page.locator(".matrix .better").all_inner_texts() == ["+27.50", "+26.25"]
    assert page.locator(".matrix .tied").all_inner_texts() == ["+1.25", "-1.25"]
    page.select_option("[name=system]", "a")
    page.select_option("[name=subset]", "en")
    examples = page.locator(".searchable tbody tr:visible")
    assert examples.count() == 4
    page.fill("[type=search]", "U38")
    assert examples.locator("td").all_inner_texts()[:3] == ["en", "u38", "you"]
    page.select_option("[name=system]", "part")
    page.select_option("[name=subset]", "de")
    assert page.is_visible(".absent")


def test_tokens_stay_text(cli, store, write, visit, tmp_path):
    gold = write("dev.norm", "".join(f"{token}\tनमस्ते\n" for token in HOSTILE))
    pred = write("pred", "".join(f"{token}\t{token}\n" for token in HOSTILE))
    sharedtask.score("multilexnorm", pred, gold=gold, system="a")
    write("data/en-hi/dev.en", " ".join(HOSTILE))
    write("data/en-hi/dev.hi", "बड़ा घर </text></svg><b>")
    write("data/en-hi/dev.wa", "1 1 1\n1 2 2\n1 3 3\n")
    sharedtask.score("wordalign", write("a.wa", "1 1 1 0.9\n1 2 2 0.4\n1 4 3 0.2\n"), data="data", system="a")
    for task, part, texts in [
        ("multilexnorm", "table.searchable", ["नमस्ते"]),
        ("wordalign", ".grid svg", ["बड़ा", "</text></svg><b>"]),
    ]:
        page = visit(sharedtask.report(task, tmp_path / f"{task}.html").path)
        assert all(text[:39] in page.text_content(part) for text in [*HOSTILE, *texts])
        assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
        assert page.title() != "hacked"
    assert page.locator(".grid svg .link").all_text_contents() == ["●", "●", "□", "×"]
    assert page.is_visible(".series polyline")


def test_test_gold_is_left_out_unless_asked_for(cli, store, write, tmp_path):
    write("data/en/test.norm", "u\tsecretgold\nr\tare\n")
    sharedtask.score("multilexnorm", write("p", "u\tu\nr\tare\n"), data="data", split="test", system="a")
    report = "report --task multilexnorm --out r.html"
    cli(report)
    assert "secretgold" not in (tmp_path / "r.html").read_text()
    assert "Errors by kind" in (tmp_path / "r.html").read_text()
    cli(report, "--examples")
    assert "secretgold" in (tmp_path / "r.html").read_text()


def test_without_gold_the_rest_is_still_reported(cli, log, data, tmp_path):
    log("a", 5, 5)
    data.rename(tmp_path / "moved")
    assert "--data DIR" in cli("report --task multilexnorm --out r.html").err
    page = (tmp_path / "r.html").read_text()
    assert "whose gold is not at hand" in page
    assert str(tmp_path) not in page


def test_no_other_file_is_overwritten(cli, log, data):
    assert "nothing to report" in cli("report --task multilexnorm --out r.html", status=1).err
    log("a", 5, 5)
    before = (data / "en/dev.norm").read_bytes()
    for path in (data / "en/dev.norm", data):
        assert "not an earlier report" in cli("report --task multilexnorm --out", path, status=2).err
    assert (data / "en/dev.norm").read_bytes() == before


@pytest.mark.parametrize(
    ("gold", "split", "shown"),
    [
        ("en_test.txt", "test", False),
        ("test/gold.norm", "test", False),
        ("gold.norm", "dev", False),
        ("en.dev", "dev", True),
    ],
)
def test_a_loose_gold_file_is_secret_unless_it_is_called_dev(store, write, tmp_path, gold, split, shown):
    run = sharedtask.score("multilexnorm", write("p", "u\tu\n"), gold=write(gold, "u\tsecretgold\n"), system="a")
    page = sharedtask.report("multilexnorm", tmp_path / "r.html").path.read_text()
    assert (run.split, "secretgold" in page) == (split, shown)
