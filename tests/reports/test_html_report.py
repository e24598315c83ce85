"""The page, in a real browser."""

import shutil

import pytest

import sbfl_fed
from sample_runs import NASTY_FILE, green_ranking, many_statements, nasty_ranking, recorded_shop, two_causes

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

    def open_(ranking, link="", **options):
        path.write_text(sbfl_fed.render(ranking, "html"), "utf-8")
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


def test_selecting_a_line_shows_its_tests(open_page, shop):
    page = open_page(shop)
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
    page = open_page(shop)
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
        (["j"], "shop/cart.py:19"),
        (["ArrowUp"], "shop/pricing.py:21"),
        (["p"], "shop/pricing.py:19"),
        (["n"], "shop/pricing.py:21"),
        (["2", "j", "j"], "shop/pricing.py:10"),
        (["1", "/", *"catalog.find", "Enter"], "shop/cart.py:13"),
        (["Tab", "ArrowDown"], "shop/cart.py:14"),
    ]:
        for key in keys:
            page.keyboard.press(key)
        expect_selected(page, location)
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_be_visible()


def test_each_group_of_failures_has_its_own_ranking(open_page):
    page = open_page(two_causes())
    expect(page.locator(".suspect")).to_have_count(3)
    page.get_by_role("button", name="Cause 2").click()
    expect_selected(page, "m.py:7")
    expect(page.locator("#source .heated")).to_have_count(4)
    expect(page.locator("#command")).to_contain_text("t.py::test_half")


def test_a_link_opens_its_line(open_page):
    expect_selected(open_page(two_causes(), "#m.py:8"), "m.py:7")


def test_the_theme_follows_the_system_until_it_is_switched(open_page):
    page = open_page(two_causes(), color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 22, 27)")
    page.keyboard.press("t")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_users_text_stays_text(open_page):
    page = open_page(nasty_ranking())
    expect_selected(page, f"{NASTY_FILE}:2")
    for pane in ("#source", "#notes", "#suspects", "#details .signal >> nth=0", "#details .message"):
        expect(page.locator(pane)).to_contain_text("</script><script>window.hacked=1</script>")
    expect(page.locator("#details")).to_contain_text("A lead, not a fix")
    expect(page.locator(".figures")).to_contain_text("61%")
    assert page.evaluate("[window.hacked, document.images.length, document.scripts.length]") == [None, 0, 2]


def test_a_long_ranking_keeps_few_rows_in_the_page(open_page):
    page = open_page(many_statements(20_000))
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
