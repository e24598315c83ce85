"""Reads the evidence out of a failure, without running any of the project's code."""

from collections.abc import Callable
from types import CodeType, FrameType

from sbfl_fed.recording.pytest_items import frame_of_test, linked_errors, traceback_entries
from sbfl_fed.runs.run import MAX_FRAMES, MAX_MESSAGE, Failure, Frame

MAX_VALUES = 50


def read_failure(
    error: BaseException | None, longrepr: object, test: CodeType | None, name_of: Callable[[str], str | None]
) -> Failure:
    """Describe a failure. A plugin may have failed the test without any exception."""
    if error is None:
        return Failure(message=_message(longrepr))
    errors = list(linked_errors(error))
    stack = traceback_entries(errors)
    unparsed = [(e.filename, e.lineno or 1) for e in errors if isinstance(e, SyntaxError) and type(e.filename) is str]
    places = unparsed + [(frame.f_code.co_filename, line) for frame, line in stack if line and line > 0]
    frames = [Frame(name, line) for filename, line in dict.fromkeys(places) if (name := name_of(filename))]
    importing = [frame.f_code.co_filename for frame, _ in stack if _is_importing(frame)]
    importing += [filename for filename, _ in unparsed]
    failure = Failure(
        exception=type(error).__name__,
        message=_message(longrepr),
        frames=tuple(frames[:MAX_FRAMES]),
        at_import=any(map(name_of, importing)),
    )
    if in_test := frame_of_test(error, test):
        frame, line = in_test
        failure = failure._replace(test_line=line or 0, type_names=_type_names(frame))
    return failure


def sendable(text: str) -> str:
    """Escape lone surrogates, which xdist cannot send."""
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
    """Name the types of a frame's values, and of the first items of its lists."""
    values = [value for name, value in list(frame.f_locals.items()) if name != "self"][:MAX_VALUES]
    items = [item for value in values if type(value) in (list, tuple) for item in value[:3]]
    return tuple(sorted({type(value).__name__ for value in values + items}))
