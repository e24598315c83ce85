"""GitHub Actions annotations: workflow commands, printed one to a line."""

from sbfl_fed.reports.formats import Options
from sbfl_fed.reports.remarks import DEFAULT_TOP, Remark, remarks
from sbfl_fed.results import Ranking
from sbfl_fed.wording import printable

MAX_PER_LEVEL = 10  # GitHub drops the rest of a step's annotations
MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
PROPERTY = MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def render(ranking: Ranking, options: Options) -> str:
    found = remarks(ranking, min(options.top or DEFAULT_TOP, 2 * MAX_PER_LEVEL))
    notes = [printable(note) for note in ranking.notes] if ranking.tally.failed else []
    warnings = [remark for remark in found if remark.prominent][:MAX_PER_LEVEL]
    room_for_notices = MAX_PER_LEVEL - 1 if notes else MAX_PER_LEVEL
    notices = [remark for remark in found if remark not in warnings][:room_for_notices]
    commands = [_pinned("warning", remark, options) for remark in warnings]
    commands += [_pinned("notice", remark, options) for remark in notices]
    if notes:
        commands.append(workflow_command("notice", {"title": "fedrak"}, notes))
    return "".join(commands)


def _pinned(level: str, remark: Remark, options: Options) -> str:
    properties = {}
    if place := remark.place:
        # A newline in a file's name has an escape of its own here, which GitHub undoes.
        file = "\n".join(map(printable, options.viewpoint.repository_path(place.file).split("\n")))
        properties = {"file": file, "line": str(place.line), "endLine": str(place.end_line)}
    return workflow_command(level, properties | {"title": f"fedrak: {remark.title}"}, remark.lines)


def workflow_command(level: str, properties: dict[str, str], lines: list[str]) -> str:
    listed = ",".join(f"{name}={value.translate(PROPERTY)}" for name, value in properties.items())
    message = "\n".join(lines).translate(MESSAGE)
    return f"::{level} {listed}::{message}\n"
