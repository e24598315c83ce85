"""The HTML report: one file that holds its data, style and scripts, and may load nothing."""

import json
from base64 import b64encode
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template

from sbfl_fed.reports import page, terminal
from sbfl_fed.reports.console import Console
from sbfl_fed.reports.formats import Options
from sbfl_fed.reports.page.data import page_data
from sbfl_fed.reports.phrases import GREEN
from sbfl_fed.results import Ranking
from sbfl_fed.wording import printable

SCRIPTS = ("dom", "model", "rows", "syntax", "parts", "source", "suspects", "details", "cause", "address", "app")


def render(ranking: Ranking, options: Options) -> str:
    script = "\n".join(_asset(f"{name}.js") for name in SCRIPTS)
    best = [f"{suspect.place.file}:{suspect.place.line}" for suspect in ranking.suspects.top(1)]
    data = json.dumps(page_data(ranking, options), separators=(",", ":"), allow_nan=False)
    return Template(_asset("page.html")).substitute(
        title=escape(printable(" · ".join([*best, "fedrak"]))),
        style=_asset("page.css"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        data=data.replace("<", r"\u003c"),  # so that no text can end the element or open a comment in it
        # Some CI servers show artifacts with scripts switched off.
        plain=escape(terminal.render(ranking, options, Console(100)) or GREEN),
    )


def _asset(name: str) -> str:
    return files(page).joinpath(name).read_text("utf-8")
