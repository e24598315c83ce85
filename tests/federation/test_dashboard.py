import json
import shutil

import pytest

from federation.teams import send


def test_the_dashboard_shows_members_versions_curves_and_privacy_in_a_browser(own_server, fedrak):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    server = own_server.start()
    invites = [server.invite(name) for name in ("billing", "search", "shop")]
    server.invite("idle")
    for invite, epsilon in [*zip(invites, (4.2, 1.0, None), strict=True)] * 2:
        send(invite, epsilon=epsilon, gain=0.021 if epsilon == 4.2 else None)
    for name in ("idle", "search"):
        revoked = fedrak("members", "--json", "--revoke", name, "--state", server.folder.path)
    assert json.loads(revoked.stdout) == server.status()
    url = f"https://127.0.0.1:{server.port}/"

    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)

        def page_with(password):
            credentials = {"username": "anyone", "password": password}
            return browser.new_page(
                ignore_https_errors=True, http_credentials=credentials, viewport={"width": 320, "height": 800}
            )

        assert page_with("a wrong password").goto(url, timeout=120_000).status == 401
        page, problems, requests = page_with(server.folder.password()), [], []
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(url, timeout=120_000)

        assert page.locator("#defect h2").inner_text() == "Defect model, version 2"
        assert [curve.locator("circle").count() for curve in page.locator("#defect svg").all()] == [2, 2]
        assert page.locator("header p").first.inner_text().startswith(f"{server.status()['version']} versions so far")
        assert "needs updates from 3 more members" in page.locator("#defect").inner_text()
        assert "2 members, fewer than its quorum of 3" in page.get_by_role("alert").inner_text()
        assert page.locator("#defect .gains li").all_inner_texts() == ["billing: +0.021 ± 0.010, with version 1"]
        rows = [row.locator("th, td").all_inner_texts()[:4] for row in page.locator("#members tbody tr").all()]
        assert rows == [
            ["billing", "2", "0", "ε = 4.2"],
            ["shop", "2", "0", "privacy off"],
            ["idle revoked", "0", "0", "ε = 0"],
            ["search revoked", "2", "0", "ε = 1"],
        ]
        right_edges = "[...document.querySelectorAll('section, td, li')].map(e => e.getBoundingClientRect().right)"
        assert max(page.evaluate(right_edges)) <= 320
        assert (problems, set(requests)) == ([], {url})
        browser.close()


def test_a_changed_password_takes_effect_without_a_restart(server):
    def status_with(password):
        with server.http(auth=("", password)) as http:
            return http.get("/api/status").status_code

    old, file = server.folder.password(), server.folder.password_file
    file.write_bytes("\ufeffas Notepad saves it\r\n".encode())
    assert (status_with(old), status_with("as Notepad saves it")) == (401, 200)
    file.write_text("")
    assert status_with("") == 503
    file.unlink()
    assert (status_with(old), status_with(file.read_text().strip())) == (401, 200)
