"""Makes the docs' pictures from real runs of examples/shop. Needs playwright, and chromium on PATH.

python -m benchmarks.pictures
"""

import io
import os
import shlex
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
PYTEST = ["pytest", "-q", "--tb=no", "-rN", "--fedrak"]
WHY = ["fedrak", "why"]
# Each file's text when the tests last passed, and in the example now. Only the first edit is a mistake.
EDITS = [
    ("shop/pricing.py", "return total - rebate", "return total + rebate"),
    ("shop/pricing.py", "if quantity > 9:", "if quantity >= 10:"),
    ("shop/cart.py", "if quantity <= 0:", "if quantity < 1:"),
    ("shop/shipping.py", "if not grams or", "if grams == 0 or"),
]
COLUMNS = 96
SCALE = 1.5
COLOURS = ["14161b", "ff7a66", "62d091", "e5c07b", "86abff", "d0a3ff", "6fd3e0", "e6e8ed"]
WINDOW = """<meta charset="utf-8"><body style="margin: 0">
<div id="window" style="width: max-content; padding: 14px 22px 8px; border-radius: 10px; background: {background}">
<div style="color: #4a5160; font: 15px/1 sans-serif; letter-spacing: 4px">●●●</div>
<pre style="color: {foreground}; font: 14px/1.3 'DejaVu Sans Mono', Menlo, monospace">{code}</pre></div>"""


def run(folder: Path, command: list[str]) -> str:
    env = {**os.environ, "COLUMNS": str(COLUMNS), "PYTHONUTF8": "1", "FORCE_COLOR": "1", "TERM": "xterm"}
    program = Path(sys.executable).with_name(command[0])
    done = subprocess.run([program, *command[1:]], cwd=folder, env=env, capture_output=True, encoding="utf-8")
    return done.stdout


def run_example(folder: Path) -> list[tuple[list[str], str]]:
    """Go from a green run to the example's bug. Returns each command with its output, and leaves an HTML report."""
    example, ignored = ROOT / "examples" / "shop", shutil.ignore_patterns(".*", "__pycache__")
    shutil.copytree(example, folder, ignore=ignored)
    for file, before, after in EDITS:
        (folder / file).write_text((folder / file).read_text().replace(after, before))
    run(folder, PYTEST)
    shutil.copytree(example, folder, ignore=ignored, dirs_exist_ok=True)
    session = [(PYTEST, run(folder, PYTEST)), (WHY, run(folder, [*WHY, "--budget=60", "--report=html=report.html"]))]
    if "verified" not in session[-1][1]:
        raise SystemExit(f"The example's cause was not found:\n{session}")
    return session


def picture_terminal(browser: Browser, session: list[tuple[list[str], str]]) -> None:
    console = Console(file=io.StringIO(), record=True, width=COLUMNS)
    for number, (command, output) in enumerate(session):
        console.print(Text.assemble("\n" if number else "", ("$ ", "green"), (shlex.join(command), "bold")))
        console.print(Text.from_ansi(output.rstrip()), soft_wrap=True)
    colours = [(red, green, blue) for red, green, blue in map(bytes.fromhex, COLOURS)]
    theme = TerminalTheme(colours[0], colours[-1], colours)
    page = browser.new_page(device_scale_factor=SCALE)
    page.set_content(console.export_html(theme=theme, code_format=WINDOW, inline_styles=True))
    page.locator("#window").screenshot(path=IMAGES / "terminal.png", omit_background=True)


def picture_page(browser: Browser, report: Path) -> None:
    page = browser.new_page(viewport={"width": 1360, "height": 760}, device_scale_factor=SCALE)
    page.goto(report.as_uri())
    page.wait_for_selector("#details .command", state="attached")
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
