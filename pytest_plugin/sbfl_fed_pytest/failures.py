"""Reads the evidence out of a failure, without running any of the project's code."""

from collections.abc import Callable, Iterator
from traceback import walk_tb
from types import CodeType, FrameType

from sbfl_fed.spectra.run import Failure, Frame

MAX_FRAMES = 50
MAX_MESSAGE = 2000
MAX_LINKED_ERRORS = 20
MAX_VALUES = 50


def describe_failure(
    error: BaseException, longrepr: object, test: CodeType | None, name_of: Callable[[str], str | None]
) -> Failure:
    """`name_of` gives the report name of a file of the project, and None for any other."""
    errors = list(_linked(error))
    stack = [entry for linked in errors for entry in walk_tb(linked.__traceback__)][::-1]
    places = [(frame.f_code.co_filename, line) for frame, line in stack]
    unparsed = [e for e in errors if isinstance(e, SyntaxError) and isinstance(e.filename, str) and name_of(e.filename)]
    places[:0] = [(str(each.filename), each.lineno or 1) for each in unparsed]
    frames = [Frame(name, line) for filename, line in places if line and line > 0 and (name := name_of(filename))]
    in_test = frame_of_test(error, test)
    return Failure(
        exception=type(error).__name__,
        message=_message(longrepr),
        frames=tuple(dict.fromkeys(frames))[:MAX_FRAMES],
        raised_in_project=bool(places and name_of(places[0][0])),
        at_import=bool(unparsed) or any(_is_importing(f) and name_of(f.f_code.co_filename) for f, _ in stack),
        test_line=in_test[1] or 0 if in_test else 0,
        type_names=_type_names(in_test[0]) if in_test else (),
    )


def frame_of_test(error: BaseException, test: CodeType | None) -> tuple[FrameType, int] | None:
    """The test function's frame, and the line where it stood."""
    stack = [entry for linked in _linked(error) for entry in walk_tb(linked.__traceback__)][::-1]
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
