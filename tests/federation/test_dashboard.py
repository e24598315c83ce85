import shutil

import pytest

from federation.teams import send


def test_the_dashboard_shows_members_versions_curves_and_privacy_in_a_browser(own_server):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    server = own_server.start()
    invites = [server.invite(name) for name in ("billing", "search", "shop")]
    server.invite("idle")
    for invite, epsilon in [*zip(invites, (4.2, 1.0, None), strict=True)] * 2:
        send(invite, epsilon=epsilon)
    url = f"https://127.0.0.1:{server.port}/"

    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)

        def page_with(password):
            credentials = {"username": "anyone", "password": password}
            return browser.new_page(
                ignore_https_errors=True, http_credentials=credentials, viewport={"width": 380, "height": 800}
            )

        assert page_with("a wrong password").goto(url, timeout=120_000).status == 401
        page, problems, requests = page_with(server.folder.password()), [], []
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(url, timeout=120_000)

        assert page.locator("#defect h2").inner_text() == "Defect model, version 2"
        assert [curve.locator("circle").count() for curve in page.locator("#defect svg").all()] == [2, 2]
        rows = [row.split("\t")[:4] for row in page.locator("#members tbody tr").all_inner_texts()]
        assert rows == [
            ["billing", "2", "0", "ε = 4.2"],
            ["idle", "0", "0", "ε = 0"],
            ["search", "2", "0", "ε = 1"],
            ["shop", "2", "0", "privacy off"],
        ]
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert (problems, set(requests)) == ([], {url})
        browser.close()
