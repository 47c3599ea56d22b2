"""The report in a real browser."""

from pathlib import Path

import msgspec
import pytest
from playwright.sync_api import expect

import sharedtask
from sharedtask.analysis import report_errors
from sharedtask.results.run_folder import RunFolder

HOSTILE = ["<script>document.title='hacked'</script>", "<img/src=x/onerror=alert(1)>", "[bold]", "=1+1", "{{7*7}}"]
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True}
LENGTH = 70

pytestmark = pytest.mark.slow


@pytest.fixture
def visit(browser, tmp_path, monkeypatch):
    """Write a task's report and open it offline. It may log no error and ask for no other file."""
    monkeypatch.chdir(tmp_path)
    contexts, complaints = [], []

    def open_report(task, device=(), **keywords):
        contexts.append(browser.new_context(offline=True, **dict(device)))
        page = contexts[-1].new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("request", lambda request: request.is_navigation_request() or complaints.append(request.url))
        page.goto(sharedtask.report(task, tmp_path / f"{Path(task).name}.html", **keywords).path.as_uri())
        return page

    yield open_report
    for context in contexts:
        context.close()
    assert complaints == []


@pytest.fixture
def aligned(store, write):
    """Two language pairs of seven sentence pairs, whose gold is the diagonal. Log a run that misses so many links."""
    lengths = [LENGTH, 9, 8, 7, 6, 5, 4]
    for subset in ("en-hi", "ro-en"):
        for side, letter in zip(subset.split("-"), "st", strict=True):
            lines = (" ".join(f"{letter}{n}" for n in range(1, length + 1)) for length in lengths)
            write(f"data/{subset}/dev.{side}", "\n".join(lines) + "\n")

    def links(missed):
        pairs = ((row, n) for row, length in enumerate(lengths, 1) for n in range(1 + missed, length + 1))
        return "".join(f"{row} {n} {n}\n" for row, n in pairs)

    for subset in ("en-hi", "ro-en"):
        write(f"data/{subset}/dev.wa", links(0))

    def log_run(system, en_hi, ro_en, **params):
        write("pred/en-hi/dev.wa.pred", links(en_hi))
        write("pred/ro-en/dev.wa.pred", links(ro_en))
        run = sharedtask.score("wordalign", "pred", data="data", system=system, log=False)
        run.system = msgspec.structs.replace(run.system, params=params, changed_params=list(params))
        RunFolder(Path(run.run_dir)).save(run)
        return sharedtask.sync([run.run_dir]).runs[0]

    return log_run


def test_boards_sort_and_show_significance_in_words(log, visit):
    log("b", 30, 30, resources=[HOSTILE[0]])
    log("a", 2, 36)
    log("c", 29, 30)
    log("part", en=3)
    page = visit("multilexnorm")
    systems = page.locator(".board tbody th")
    assert systems.all_inner_texts() == ["b", "c", "a", "part"]
    assert HOSTILE[0] in page.inner_text(".board")
    assert page.locator(".board .whisker").count() == 4
    page.press(".board button:text-is('System')", "Space")
    assert systems.all_inner_texts() == ["a", "b", "c", "part"]
    page.click(".board button:text-is('ERR')")
    assert systems.all_inner_texts() == ["b", "c", "a", "part"]
    for order in (["b", "c", "a", "part"], ["a", "c", "b", "part"]):
        page.click(".heat button:text-is('de')")
        assert page.locator(".heat tbody th").all_inner_texts() == order

    compared = sharedtask.compare("multilexnorm", "a", "c").as_json()["overall"]["p_value"]
    assert f"{compared:.4f}" in page.locator(".pairs tbody tr").last.text_content()
    cells = [text.split("\np = ") for text in page.locator(".matrix td.number").all_inner_texts()]
    verdicts = ["+1.25 tied", "+27.50 better", "-1.25 tied", "+26.25 better", "-27.50 worse", "-26.25 worse"]
    assert [verdict for verdict, _ in cells] == verdicts
    assert [float(p) < 0.05 for _, p in cells] == ["tied" not in verdict for verdict in verdicts]
    assert page.locator(".overview tbody tr").first.locator("td").all_inner_texts() == [
        "de",
        "3",
        "38",
        "27",
        "11",
        "10",
    ]

    page.select_option("[name=system]", "part")
    expect(page.locator("[role=status]")).to_have_text("37 errors.")
    page.select_option("[name=subset]", "de")
    assert page.inner_text(".absent") == "part has no predictions for de here."


def test_find_searches_every_error_and_back_keeps_the_choice(log, visit, monkeypatch):
    log("a", 2, 36)
    log("b", 30, 30)
    page = visit("multilexnorm", limit=3)
    status, hits = page.locator("[role=status]"), page.locator(".hits tbody tr:visible")
    page.select_option("[name=system]", "a")
    expect(status).to_have_text("42 errors.")
    page.click(".more")
    assert hits.count() == 42
    page.fill("[name=find]", "U3")
    expect(status).to_have_text("15 of 42 errors match, 1 as a whole word.")
    assert hits.first.locator("td").all_inner_texts() == ["de", "u3", "you", "u3", "1", "4", "[u3] ok"]
    for heading_or_context in ("missed", "ok"):
        page.fill("[name=find]", heading_or_context)
        expect(status).to_have_text("No match in 42 errors.")
    page.fill("[name=find]", "")
    page.select_option("[name=subset]", "en")

    page.goto("about:blank")
    page.go_back()
    expect(status).to_have_text("4 errors.")
    assert (page.input_value("[name=system]"), page.input_value("[name=subset]")) == ("a", "en")
    assert page.locator(".errors .whose:visible").all_inner_texts() == ["a, en"] * 4

    monkeypatch.setattr(report_errors, "MOST_CHARACTERS", 4 * 5 * len("u30youu30"))
    page = visit("multilexnorm")
    page.fill("[name=find]", "u39")
    expect(page.locator("[role=status]")).to_have_text("No match in the 10 commonest of 20 errors.")


def test_a_run_that_is_not_its_systems_best_keeps_its_scores_and_errors(aligned, visit):
    first, second = aligned("a", 1, 3), aligned("b", 2, 2)
    aligned("b", 3, 1, x=1)
    page = visit("wordalign")
    assert page.locator(".board").first.locator("tbody th").all_inner_texts() == ["a", "b"]
    rows = [row.split("\t") for row in page.locator(".heat tbody tr").all_inner_texts()]
    assert rows[0] == ["a", *(f"{first.subsets[subset]['aer']:.2f}" for subset in ("en-hi", "ro-en"))]
    assert rows[1][2].replace("\n", "") == f"{second.subsets['ro-en']['aer']:.2f}°"
    page.select_option("[name=system]", "b")
    page.select_option("[name=subset]", "ro-en")
    expect(page.locator("[role=status]")).to_have_text("14 errors.")
    page.click(".heat button:text-is('ro-en')")
    assert page.locator(".heat tbody th").all_inner_texts() == ["b x=1", "b", "a"]


def test_any_listed_sentence_has_a_grid_that_a_phone_can_read(aligned, visit):
    aligned("a", 1, 1)
    page = visit("wordalign", PHONE)
    page.select_option("[name=subset]", "en-hi")
    grid, buttons = page.locator(".grid:visible"), page.locator("button[data-grid]:visible")
    expect(grid.locator("h4")).to_contain_text("en-hi, sentence 1:")
    assert buttons.count() == 7
    buttons.last.tap()
    assert grid.locator("td.link").all_inner_texts() == ["□", "●", "●", "●"]
    assert grid.locator(".reading").inner_text() == "s1 – t1: sure, missed"
    page.keyboard.press("ArrowRight")
    assert grid.locator(".reading").inner_text() == "s2 – t2: sure, found"

    buttons.first.tap()
    grid.locator("td.link").last.tap()
    assert grid.locator(".reading").inner_text() == f"s{LENGTH} – t{LENGTH}: sure, found"
    for part in (f"th:has(:text-is('s{LENGTH}'))", f"th:has(:text-is('t{LENGTH}'))", ".legend", ".reading"):
        expect(grid.locator(part)).to_be_in_viewport(ratio=0.9)
    assert grid.locator("td.link").last.bounding_box()["width"] >= 24
    page.locator(".board").first.locator(".id").scroll_into_view_if_needed()
    assert page.locator(".board").first.evaluate("table => table.parentElement.scrollLeft") > 0
    expect(page.locator(".board tbody th").first).to_be_in_viewport(ratio=0.9)
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    ranges = ["1", "2-4", "5-19", "100-999", "1,000+"], ["under 5%", "5-10%", "10-20%", "40% or more"]
    sort = """texts => {
        const table = document.querySelector(".errors .views table");
        const rows = texts.map(text => element("tr", {}, element("td", {}, text)));
        table.tBodies[0].replaceChildren(...rows);
        forgetOrder(table);
        table.tHead.rows[0].cells[0].click();
        return [...table.tBodies[0].rows].map(row => row.textContent);
    }"""
    assert [page.evaluate(sort, sorted(texts)) for texts in ranges] == list(ranges)


def test_tokens_stay_text(store, write, visit):
    gold = write("dev.norm", "".join(f"{token}\tनमस्ते\n" for token in HOSTILE))
    pred = write("pred", "".join(f"{token}\t{token}\n" for token in HOSTILE))
    sharedtask.score("multilexnorm", pred, gold=gold, system="a")
    write("data/en-hi/dev.en", " ".join(HOSTILE))
    write("data/en-hi/dev.hi", "बड़ा घर </text></svg><b>")
    write("data/en-hi/dev.wa", "1 1 1\n1 2 2\n1 3 3\n")
    sharedtask.score("wordalign", write("a.wa", "1 1 1 0.9\n1 2 2 0.4\n1 4 3 0.2\n"), data="data", system="a")
    for task, parts, texts in [
        ("multilexnorm", [".errors .views", ".hits"], ["नमस्ते"]),
        ("wordalign", [".grid"], ["बड़ा", "</text></svg><b>"]),
    ]:
        page = visit(task)
        page.click(".more")
        assert all(text[:39] in page.text_content(part) for text in [*HOSTILE, *texts] for part in parts)
        assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
        assert page.title() != "hacked"
    assert page.locator(".grid td.link").all_text_contents() == ["●", "●", "□", "×"]
    assert page.is_visible(".plot circle")


def test_learning_curves_are_drawn(trained, visit):
    for size, seed, right in [(10, 1, 8), (10, 2, 12), (100, 1, 20), (None, 1, 40)]:
        trained("a", right, seed=seed, record={"train_size": size})
    plot = visit("multilexnorm", PHONE, detailed=0).locator("#curves .plot")
    assert plot.locator("text[y='238']").all_text_contents() == ["10", "100", "all"]
    low, middle, high = (float(dot.get_attribute("cy")) for dot in plot.locator("circle").all())
    assert (low - middle) / (middle - high) == pytest.approx((50 - 25) / (100 - 50), abs=0.01)
    assert plot.locator(".spread").count() == 1
