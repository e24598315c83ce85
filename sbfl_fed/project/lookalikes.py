"""Product code that is named like a test, such as shop/test_runner.py. Recorders ask too, so this imports little."""

from io import FileIO

MARKS_OF_TESTS = (b"def test", b"assert", b"pytest", b"unittest", b"mock", b">>>")


def only_looks_like_a_test(path: str) -> bool:
    """Whether a file with a test's name lies in a package and shows no sign of testing. `path` has forward slashes."""
    try:
        with FileIO(f"{path.rpartition('/')[0]}/__init__.py"), FileIO(path) as file:
            source = file.readall()
    except OSError:
        return False
    return not any(mark in source for mark in MARKS_OF_TESTS)
