"""Reads the evidence out of a failure, without running any of the project's code."""

from collections.abc import Callable, Iterable, Iterator
from traceback import walk_tb
from types import CodeType, FrameType
from typing import NamedTuple

from sbfl_fed.runs.run import MAX_FRAMES, MAX_MESSAGE, Failure, Frame

MAX_LINKED_ERRORS = 20
MAX_VALUES = 50


class RawFailure(NamedTuple):
    """A failure whose files are not yet known to be the project's. Finding out must wait until mocks are undone."""

    failure: Failure
    importing: list[str]  # the files that were being imported

    def named(self, name_of: Callable[[str], str | None]) -> Failure:
        frames = [Frame(name, line) for filename, line in self.failure.frames if (name := name_of(filename))]
        return self.failure._replace(frames=tuple(frames[:MAX_FRAMES]), at_import=any(map(name_of, self.importing)))


def read_failure(error: BaseException, longrepr: object, test: CodeType | None) -> RawFailure:
    errors = list(_linked(error))
    stack = _stack(errors)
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


def _stack(errors: Iterable[BaseException]) -> list[tuple[FrameType, int]]:
    """Innermost first."""
    return [entry for error in errors for entry in walk_tb(error.__traceback__)][::-1]


def frame_of_test(error: BaseException, test: CodeType | None) -> tuple[FrameType, int] | None:
    """The test function's frame, and the line where it stood."""
    stack = _stack(_linked(error))
    return next(((frame, line) for frame, line in stack if test and _same_function(frame.f_code, test)), None)


def sendable(text: str) -> str:
    """xdist cannot send lone surrogates."""
    return text.encode("utf-8", "backslashreplace").decode()


def _linked(error: BaseException) -> Iterator[BaseException]:
    """An exception, then what led to it."""
    waiting, seen = [error], {id(error)}
    while waiting and len(seen) <= MAX_LINKED_ERRORS:
        yield (error := waiting.pop(0))
        linked = [error.__cause__, None if error.__suppress_context__ else error.__context__]
        linked += error.exceptions if isinstance(error, BaseExceptionGroup) else ()
        fields = vars(error)  # where doctest and pytest keep the exception that they wrapped
        linked += [*fields.get("failures", ())] if type(error).__name__ == "MultipleDoctestFailures" else ()
        linked += fields["exc_info"][1:2] if type(fields.get("exc_info")) is tuple else ()
        for each in linked:
            if isinstance(each, BaseException) and id(each) not in seen:
                seen.add(id(each))
                waiting.append(each)


def _message(longrepr: object) -> str:
    crash = getattr(longrepr, "reprcrash", None)
    if crash is not None:
        return sendable(crash.message[:MAX_MESSAGE])
    lines = str(longrepr or "").splitlines()
    marked = [line[1:].strip() for line in lines if line.startswith("E ")]
    telling = next((line for line in marked if "Error" in line.partition(":")[0]), None)
    return sendable((telling or "\n".join(marked or lines))[:MAX_MESSAGE])


def _same_function(code: CodeType, test: CodeType) -> bool:
    """The test may have run as a copy with probes."""
    return code.co_firstlineno == test.co_firstlineno and code.co_filename == test.co_filename


def _is_importing(frame: FrameType) -> bool:
    return frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") not in ("__main__", "<run_path>")


def _type_names(frame: FrameType) -> tuple[str, ...]:
    values = [value for name, value in list(frame.f_locals.items()) if name != "self"][:MAX_VALUES]
    items = [item for value in values if type(value) in (list, tuple) for item in value[:3]]
    return tuple(sorted({type(value).__name__ for value in values + items}))
