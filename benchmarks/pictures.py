"""Makes the README's pictures from a real run of examples/shop. Needs playwright, and chromium on PATH.

python -m benchmarks.pictures
"""

import io
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Browser, sync_playwright
from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from benchmarks.script import parser_for

ROOT = Path(__file__).resolve().parents[1]
IMAGES = ROOT / "docs" / "images"
COMMAND = ["pytest", "-q", "--tb=no", "--fedrak", "--fedrak-top=4"]
COLUMNS = 96
SCALE = 1.5
COLOURS = ["14161b", "ff7a66", "62d091", "e5c07b", "86abff", "d0a3ff", "6fd3e0", "e6e8ed"]
WINDOW = """<meta charset="utf-8"><body style="margin: 0">
<div id="window" style="width: max-content; padding: 14px 22px 8px; border-radius: 10px; background: {background}">
<div style="color: #4a5160; font: 15px/1 sans-serif; letter-spacing: 4px">●●●</div>
<pre style="color: {foreground}; font: 14px/1.3 'DejaVu Sans Mono', Menlo, monospace">{code}</pre></div>"""


def run_example(folder: Path) -> str:
    """What the terminal showed. The HTML report is left in `folder`."""
    shutil.copytree(ROOT / "examples" / "shop", folder, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    env = {**os.environ, "COLUMNS": str(COLUMNS), "PYTHONUTF8": "1"}
    command = [sys.executable, "-m", *COMMAND, "--color=yes", "--fedrak-report=html=report.html"]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, encoding="utf-8", check=False)
    if "where to look" not in done.stdout:
        raise SystemExit(f"The example gave no ranking:\n{done.stdout}{done.stderr}")
    return done.stdout


def picture_terminal(browser: Browser, output: str) -> None:
    console = Console(file=io.StringIO(), record=True, width=COLUMNS)
    console.print(Text.assemble(("$ ", "green"), (" ".join(COMMAND), "bold")))
    console.print(Text.from_ansi(output.rstrip()), soft_wrap=True)
    colours = [(red, green, blue) for red, green, blue in map(bytes.fromhex, COLOURS)]
    theme = TerminalTheme(colours[0], colours[-1], colours)
    page = browser.new_page(device_scale_factor=SCALE)
    page.set_content(console.export_html(theme=theme, code_format=WINDOW, inline_styles=True))
    page.locator("#window").screenshot(path=IMAGES / "terminal.png", omit_background=True)


def picture_page(browser: Browser, report: Path) -> None:
    page = browser.new_page(viewport={"width": 1360, "height": 760}, device_scale_factor=SCALE)
    page.goto(report.as_uri())
    page.wait_for_selector("#command", state="attached")
    page.screenshot(path=IMAGES / "html.png")


def main() -> None:
    parser_for(__doc__).parse_args()
    with TemporaryDirectory() as scratch, sync_playwright() as driver:
        shop = Path(scratch) / "shop"
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        picture_terminal(browser, run_example(shop))
        picture_page(browser, shop / "report.html")


if __name__ == "__main__":
    main()
