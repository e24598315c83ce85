"""Keeps fedrak's own troubles out of the test run."""

from types import TracebackType

from sbfl_fed.errors import FedrakError


class Guard:
    """`with guard:` turns an exception into the reason, given in one line at the end, why there is no ranking."""

    def __init__(self) -> None:
        self.problem: str | None = None

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> bool:
        if not isinstance(error, Exception):
            return False
        if self.problem is None and isinstance(error, FedrakError):
            self.problem = str(error)
        elif self.problem is None:
            while traceback and traceback.tb_next:
                traceback = traceback.tb_next
            where = f" in {traceback.tb_frame.f_code.co_name}" if traceback else ""
            self.problem = f"unexpected {type(error).__name__}{where}: {error}"
        return True
