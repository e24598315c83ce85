"""The page, in a real browser."""

import shutil

import pytest

import sbfl_fed
from sample_runs import (
    NASTY_FILE,
    UNDO_PATCH,
    diagnosed,
    edited,
    green_ranking,
    make_run,
    many_statements,
    nasty_ranking,
    pricing,
    ranked,
    recorded_shop,
    two_causes,
)
from sbfl_fed.reports.formats import Options, render_report
from sbfl_fed.reports.viewpoint import Viewpoint

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def open_page(browser, tmp_path):
    """Opens a ranking's page offline, and fails the test on any script error or request."""
    path, problems, contexts = tmp_path / "report.html", [], []

    def open_(ranking, link="", width=1400, viewpoint=None, **options):
        path.write_text(render_report(ranking, "html", Options(viewpoint or Viewpoint())), "utf-8")
        options["viewport"] = {"width": width, "height": 800}
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", problems.append)
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda request: request.url.startswith((path.as_uri(), "blob:")) or problems.append(request))
        page.goto(path.as_uri() + link)
        return page

    yield open_
    for context in contexts:
        context.close()
    assert problems == []


@pytest.fixture
def shop(tmp_path_factory, tmp_path):
    return sbfl_fed.rank(sbfl_fed.load(root=recorded_shop(tmp_path_factory, tmp_path / "shop")), "ochiai")


def expect_selected(page, location):
    expect(page.locator("#details h2")).to_have_text(location)


def choose_cause(page, number):
    page.locator("#groups").get_by_role("button", name=f"Cause {number}").click()


def test_selecting_a_line_shows_its_tests(open_page, shop):
    page = open_page(shop, "#?by=statement")
    expect_selected(page, "shop/pricing.py:21")
    expect(page.locator("#details")).to_contain_text("assert 5562 == 5238")
    page.locator("#source .line", has_text="if total < 2000").click()
    expect_selected(page, "shop/pricing.py:19")
    expect(page.locator("#details code.passing")).to_have_text(
        ["test_new_members_earn_no_rebate", "test_small_orders_earn_no_rebate"]
    )
    expect(page.locator("#suspects [aria-selected=true]")).to_contain_text("pricing.py:19")
    page.locator("#source .line", has_text="coupon.split").click()
    expect(page.locator("#details")).to_contain_text("No failing test ran this line")


def test_the_page_and_the_ranking_agree_on_every_statements_tests(open_page, shop):
    page = open_page(shop, "#?by=statement")
    expect(page.locator("#details li[title]")).to_have_count(3)
    for suspect in shop.suspects:
        while (more := page.locator("#details button:visible", has_text="more")).count():
            more.first.dispatch_event("click")
        shown = page.locator("#details li[title]").evaluate_all("items => items.map(item => item.title)")
        assert sorted(shown) == sorted(shop.tests[test].id for test in shop.tests_of(suspect.column))
        page.keyboard.press("j")


def test_the_keyboard_reaches_everything(open_page, shop):
    page = open_page(shop)
    for keys, location in [
        (["1", "j"], "shop/cart.py:19"),
        (["ArrowUp"], "shop/pricing.py:21"),
        (["p"], "shop/pricing.py:19"),
        (["n"], "shop/pricing.py:21"),
        (["2", "j", "j"], "shop/pricing.py:10"),
        (["1", "/", *"catalog.find", "Enter"], "shop/cart.py:13"),
    ]:
        for key in keys:
            page.keyboard.press(key)
        expect_selected(page, location)
    page.keyboard.press("Tab")
    expect(page.locator("#cause summary").first).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    expect_selected(page, "shop/cart.py:14")
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_be_visible()


def test_each_group_of_failures_has_its_own_ranking(open_page):
    page = open_page(two_causes())
    expect(page.locator(".suspect b")).to_have_text(["add", "half"])
    choose_cause(page, 2)
    expect_selected(page, "m.py:7")
    expect(page.locator("#source .heated")).to_have_count(4)
    expect(page.locator("#details .command")).to_contain_text("t.py::test_half")


def test_a_link_opens_its_line(open_page):
    expect_selected(open_page(two_causes(), "#m.py:8"), "m.py:7")


def test_a_reload_or_a_link_gives_the_same_view_and_back_undoes_each_choice(open_page):
    page = open_page(two_causes())
    choose_cause(page, 2)
    page.get_by_role("button", name="Statements").click()
    page.locator("#filter").press_sequentially("half")
    page.locator("#source .line", has_text="a += 0").click()
    expect_selected(page, "m.py:6")
    view = page.locator("main").inner_text()
    page.reload()
    expect(page.locator("main")).to_have_text(view, use_inner_text=True)
    expect(page.locator("#filter")).to_have_value("half")
    page.go_back()
    expect_selected(page, "m.py:7")
    expect(page.locator("#filter")).to_have_value("half")
    page.go_back()
    expect(page.locator("#filter")).to_have_value("")
    page.go_back()
    expect(page.locator("#levels [aria-pressed=true]")).to_have_text("Functions")
    page.go_back()
    expect(page.locator("#groups [aria-pressed=true]")).to_contain_text("All failures")


def test_a_link_that_names_no_suspect_says_so(open_page):
    page = open_page(two_causes(), "#m.py:5")
    expect_selected(page, "m.py:5")
    expect(page.locator("#details")).to_contain_text("No failing test ran this line")
    for link, words in [("#m.py:99", "had no line 99"), ("#other%.py:1?cause=7&by=x", "other%.py:1 is not in this")]:
        page.goto(page.url.partition("#")[0] + link)
        expect(page.locator("#nothing")).to_contain_text(words)
        expect(page.locator("#source")).to_be_hidden()


def test_a_filter_that_matches_nothing_leaves_nothing_of_the_last_cause(open_page):
    page = open_page(two_causes(), "#?cause=1&filter=add")
    expect_selected(page, "m.py:2")
    choose_cause(page, 2)
    expect(page.locator("#nothing")).to_have_text("No suspect function matches “add”.")
    expect(page.locator("#source")).to_be_hidden()
    expect(page.locator("#details")).to_be_empty()
    for key in "jnc":
        page.keyboard.press(key)
    assert page.evaluate("getSelection().toString()").strip() == "pytest t.py::test_half"


def test_commands_start_where_the_report_was_asked_for(open_page):
    viewpoint = Viewpoint("api", pytest=("python", "-m", "pytest"), why_arguments=("api",))
    page = open_page(two_causes(), viewpoint=viewpoint)
    expect(page.locator("#details .command")).to_have_text(
        "python -m pytest api/t.py::test_add api/t.py::test_add_again"
    )
    expect(page.locator("#cause")).to_contain_text("fedrak why api")


@pytest.mark.parametrize(("make", "link"), [(diagnosed, "#?cause=4"), (lambda: pricing(("test_rates", [])), "")])
def test_a_failure_that_ran_no_code_can_be_read_and_heads_no_ranking(open_page, make, link):
    page = open_page(make(), link)
    expect(page.locator("#cause .message")).to_be_visible()
    expect(page.locator("#cause .command")).to_have_text("pytest t.py::test_rates")
    expect(page.locator("#suspects")).to_be_hidden()


def test_changes_and_both_sides_of_an_edit_are_shown(open_page):
    page = open_page(edited())
    expect(page.locator(".changes li")).to_contain_text(["2 edits", "shop/rates.json", "taxlib (1.0 to 2.0)"])
    expect(page.locator("#cause h2")).to_contain_text("Not a line of your code: 25%")
    expect(page.locator("#source .removed")).to_contain_text(["total - rebate", "if grams <= 100:", "return 2"])
    expect(page.locator("#source .line:has(.added)")).to_contain_text(["total + rebate"])
    page.locator("#source").press("ArrowUp")
    expect_selected(page, "shop/pricing.py:2")


def test_after_reruns_it_shows_verdicts_values_patches_and_the_models_fix(open_page):
    page = open_page(diagnosed())
    page.locator("#cause").get_by_role("button", name="Cause 1").click()
    expect(page.locator("#cause h2")).to_have_text("Verified: an edit to shop/pricing.py:3, in discount")
    expect(page.locator("#details .values tr").last.locator("td")).to_have_text(["rebate", "120", "0"])
    expect(page.locator("#cause")).to_contain_text("discount(2400, 5)")
    page.get_by_text("The patch that undoes it").click()
    with page.expect_download() as saved:
        page.get_by_role("button", name="Save undo.patch").click()
    assert saved.value.path().read_bytes().decode() == UNDO_PATCH
    choose_cause(page, 2)
    expect(page.locator("#details .command")).to_have_text("pytest t.py::test_locale t.py::test_label")
    choose_cause(page, 3)
    expect(page.locator("#cause")).to_contain_text("Your model's fix, verified by reruns, and not applied")


def test_no_width_cuts_a_line_number_or_breaks_a_figure(open_page):
    file = "a/rather/deep/package/a_module_with_a_very_long_name_indeed_for_any_list.py"
    tests = {f"t.py::good_{n}": ("passed", {file: [1234]}) for n in range(1200)} | {
        "t.py::a": ("failed", {file: [1234]})
    }
    page = open_page(ranked(make_run(tests, {file: "step()\n" * 1234})))
    for width in (400, 650, 800, 1000, 1101, 1400):
        page.set_viewport_size({"width": width, "height": 800})
        for level in "12":
            page.keyboard.press(level)
            number, cell = (page.locator(each).first.bounding_box() for each in (".suspect .at", ".suspect .value"))
            assert number["width"] > 30 and number["x"] + number["width"] <= cell["x"], width
        assert page.locator(".figures span").evaluate_all("all => all.every(each => each.getClientRects().length == 1)")
        assert page.evaluate("document.documentElement.scrollWidth") == width


def test_on_a_narrow_screen_a_choice_brings_its_line_into_sight(open_page):
    page = open_page(nasty_ranking(), width=400)
    line = page.locator("#source [aria-selected=true] .number")
    expect(line).not_to_be_in_viewport()
    page.get_by_role("button", name="A lead, not a fix").click()
    expect(line).to_be_in_viewport()


def test_the_next_suspect_is_in_sight_after_scrolling_sideways(open_page):
    page = open_page(many_statements(5, f"step('{'x' * 400}')"), "#?by=statement")
    page.locator("#source").evaluate("source => source.scrollLeft = 1500")
    page.keyboard.press("j")
    expect(page.locator("#source [aria-selected=true] .number")).to_be_in_viewport()


def test_showing_more_tests_keeps_the_focus_among_them(open_page):
    tests = {f"t.py::test_{number:02}": ("failed", {"m.py": [1]}) for number in range(12)}
    page = open_page(ranked(make_run(tests, {"m.py": "x = 1\n"})))
    page.locator("#details").get_by_role("button", name="Show 4 more").press("Enter")
    expect(page.locator("#details li:focus")).to_contain_text("test_08")


def test_functions_are_filtered_by_their_code_and_a_getter_is_not_its_setter(open_page):
    source = (
        "class Box:\n    @property\n    def size(self):\n        size = self._size\n        return size\n\n"
        "    @size.setter\n    def size(self, new):\n        checked = abs(new)\n        self._size = checked\n"
    )
    page = open_page(ranked(make_run({"t.py::a": ("failed", {"m.py": [4, 5, 9, 10]})}, {"m.py": source})))
    page.locator("#source .line", has_text="= checked").click()
    expect(page.locator("#suspects [aria-selected=true]")).to_contain_text("m.py:9")
    page.locator("#filter").fill("return size")
    expect(page.locator(".suspect")).to_contain_text(["m.py:4"])
    expect(page.locator(".suspect")).to_have_count(1)


def test_the_theme_follows_the_system_until_it_is_switched(open_page):
    page = open_page(two_causes(), color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 22, 27)")
    page.keyboard.press("t")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_users_text_stays_text(open_page):
    page = open_page(nasty_ranking())
    expect_selected(page, f"{NASTY_FILE}:2")
    page.keyboard.press("1")
    in_cause = [f"#cause {part} >> nth=0" for part in ("p", ".changes", ".diff", ".values", "blockquote")]
    for pane in ("#source", "#notes", "#suspects", "#details .signal >> nth=0", "#details .message", *in_cause):
        expect(page.locator(pane)).to_contain_text("</script><script>window.hacked=1</script>")
    expect(page.locator("#details")).to_contain_text("A lead, not a fix")
    expect(page.locator(".figures")).to_contain_text("61%")
    assert page.evaluate("[window.hacked, document.images.length, document.scripts.length]") == [None, 0, 2]


def test_a_long_ranking_keeps_few_rows_in_the_page(open_page):
    page = open_page(many_statements(20_000), "#?by=statement")
    page.keyboard.press("End")
    expect_selected(page, "m.py:8")
    expect(page.locator("#suspects [aria-selected=true]")).to_be_in_viewport()
    page.locator("#filter").fill("m.py:19999")
    expect(page.locator("#source [aria-selected=true] .number")).to_have_text("19999")
    expect(page.locator("#source [aria-selected=true]")).to_be_in_viewport()
    assert page.locator("*").count() < 2000


def test_without_scripts_it_shows_the_plain_report(open_page):
    page = open_page(nasty_ranking(), java_script_enabled=False)
    assert f"{NASTY_FILE}:2" in page.locator("#plain").inner_text()
    assert page.locator("img").count() == 0


def test_a_green_run_says_so(open_page):
    expect(open_page(green_ranking()).locator("#empty")).to_contain_text("No test failed")
