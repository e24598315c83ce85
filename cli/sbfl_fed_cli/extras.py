"""Commands whose dependencies are optional."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from sbfl_fed.errors import FedrakError
from sbfl_fed_cli.progress import progress_if_slow


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap a command's imports; a missing package becomes the install command that adds it."""
    try:
        with progress_if_slow("Loading"):
            yield
    except ModuleNotFoundError as error:
        raise missing_extra(extra, error) from error


def missing_extra(extra: str, error: ModuleNotFoundError) -> FedrakError:
    """Say which extra holds the missing package, and how to install it."""
    if error.name == "torch":
        subject, extra = "the mobilevit learner", "torch"
    else:
        subject = "this command"
    return FedrakError(
        f"{subject} needs the [{extra}] extra ({error.name} is missing). Add it with:\n"
        f'  pip install "{requirement(extra)}"'
    )


def requirement(extra: str) -> str:
    """Names the place this copy was installed from (PEP 610), so that pip does not look for another."""
    from importlib.metadata import distribution

    origin = json.loads(distribution("fedrak").read_text("direct_url.json") or "{}")
    if "url" not in origin:
        return f"fedrak[{extra}]"
    scheme = f"{origin['vcs_info']['vcs']}+" if "vcs_info" in origin else ""
    return f"fedrak[{extra}] @ {scheme}{origin['url']}"
