"""Reads the evidence out of a failure, without running any of the project's code."""

from collections.abc import Callable
from types import CodeType, FrameType
from typing import NamedTuple

from sbfl_fed.recording.pytest_items import frame_of_test as frame_of_test
from sbfl_fed.recording.pytest_items import linked_errors, traceback_entries
from sbfl_fed.runs.run import MAX_FRAMES, MAX_MESSAGE, Failure, Frame

MAX_VALUES = 50


class RawFailure(NamedTuple):
    """A failure whose files are not yet known to be the project's. Finding out must wait until mocks are undone."""

    failure: Failure
    importing: list[str]  # the files that were being imported

    def named(self, name_of: Callable[[str], str | None]) -> Failure:
        frames = [Frame(name, line) for filename, line in self.failure.frames if (name := name_of(filename))]
        return self.failure._replace(frames=tuple(frames[:MAX_FRAMES]), at_import=any(map(name_of, self.importing)))


def read_failure(error: BaseException, longrepr: object, test: CodeType | None) -> RawFailure:
    errors = list(linked_errors(error))
    stack = traceback_entries(errors)
    unparsed = [(e.filename, e.lineno or 1) for e in errors if isinstance(e, SyntaxError) and type(e.filename) is str]
    places = unparsed + [(frame.f_code.co_filename, line) for frame, line in stack if line and line > 0]
    in_test = frame_of_test(error, test)
    failure = Failure(
        exception=type(error).__name__,
        message=_message(longrepr),
        frames=tuple(Frame(*place) for place in dict.fromkeys(places)),
        test_line=in_test[1] or 0 if in_test else 0,
        type_names=_type_names(in_test[0]) if in_test else (),
    )
    importing = [frame.f_code.co_filename for frame, _ in stack if _is_importing(frame)]
    return RawFailure(failure, importing + [filename for filename, _ in unparsed])


def sendable(text: str) -> str:
    """xdist cannot send lone surrogates."""
    return text.encode("utf-8", "backslashreplace").decode()


def _message(longrepr: object) -> str:
    crash = getattr(longrepr, "reprcrash", None)
    if crash is not None:
        return sendable(crash.message[:MAX_MESSAGE])
    lines = str(longrepr or "").splitlines()
    marked = [line[1:].strip() for line in lines if line.startswith("E ")]
    telling = next((line for line in marked if "Error" in line.partition(":")[0]), None)
    return sendable((telling or "\n".join(marked or lines))[:MAX_MESSAGE])


def _is_importing(frame: FrameType) -> bool:
    return frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") not in ("__main__", "<run_path>")


def _type_names(frame: FrameType) -> tuple[str, ...]:
    values = [value for name, value in list(frame.f_locals.items()) if name != "self"][:MAX_VALUES]
    items = [item for value in values if type(value) in (list, tuple) for item in value[:3]]
    return tuple(sorted({type(value).__name__ for value in values + items}))
