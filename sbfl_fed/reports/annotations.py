"""GitHub Actions annotations: workflow commands, printed one to a line."""

from sbfl_fed.reports.findings import Finding, findings
from sbfl_fed.reports.formats import Options
from sbfl_fed.results import Ranking
from sbfl_fed.wording import printable

MAX_PER_LEVEL = 10  # GitHub drops the rest of a step's annotations
MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
PROPERTY = MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def render(ranking: Ranking, options: Options) -> str:
    found = findings(ranking, min(options.top, 2 * MAX_PER_LEVEL))
    warnings = [finding for finding in found if finding.prominent][:MAX_PER_LEVEL]
    notices = [finding for finding in found if finding not in warnings][: MAX_PER_LEVEL - bool(ranking.notes)]
    commands = [_pinned("warning", finding, options) for finding in warnings]
    commands += [_pinned("notice", finding, options) for finding in notices]
    if ranking.notes and ranking.tally.failed:
        commands.append(_command("notice", {"title": "fedrak"}, [printable(note) for note in ranking.notes]))
    return "".join(commands)


def _pinned(level: str, finding: Finding, options: Options) -> str:
    place = finding.place
    properties = {
        "file": "\n".join(map(printable, options.repository_path(place.file).split("\n"))),
        "line": str(place.line),
        "endLine": str(place.end_line),
        "title": f"fedrak: {finding.title}",
    }
    return _command(level, properties, finding.lines)


def _command(level: str, properties: dict[str, str], lines: list[str]) -> str:
    listed = ",".join(f"{name}={value.translate(PROPERTY)}" for name, value in properties.items())
    message = "\n".join(lines).translate(MESSAGE)
    return f"::{level} {listed}::{message}\n"
