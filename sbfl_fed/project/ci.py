"""Works out, from a CI service's own variables, which commit the work under test was added to."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple


class Base(NamedTuple):
    ref: str
    label: str  # completes "changed since ..."


PREVIOUS_COMMIT = Base("HEAD~1", "the previous commit")


def bases_in_ci(environment: Mapping[str, str]) -> list[Base]:
    """List the commits to compare with, best first. Outside GitHub Actions and GitLab CI there are none."""
    if environment.get("GITHUB_ACTIONS") == "true":
        bases = _on_github(environment)
    elif environment.get("GITLAB_CI") == "true":
        bases = _on_gitlab(environment)
    else:
        return []
    # Both services write a commit that does not exist as zeros.
    return [base for base in bases if base.ref.strip("0") and not base.ref.startswith("-")]


def _on_github(environment: Mapping[str, str]) -> list[Base]:
    event = _read_event(environment.get("GITHUB_EVENT_PATH", ""))
    default_branch = _branch(_field(event, "repository", "default_branch"))
    if branch := environment.get("GITHUB_BASE_REF") or _field(event, "pull_request", "base", "ref"):
        label = "the pull request's base"
        bases = [_branch(branch), Base(_field(event, "pull_request", "base", "sha"), label)]
        # By default a pull request is tested as a merge commit, whose first parent is the base.
        is_merge = environment.get("GITHUB_REF", "").endswith("/merge")
        return [*bases, Base("HEAD~1", label)] if is_merge else bases
    if commit := _field(event, "merge_group", "base_sha"):
        return [Base(commit, "the merge queue's base")]
    before = Base(_field(event, "before"), "the commit before this push")
    return _for_branch(before, default_branch)


def _on_gitlab(environment: Mapping[str, str]) -> list[Base]:
    # The first is set only for merged results and merge trains, where the second lies too far back.
    commit = environment.get("CI_MERGE_REQUEST_TARGET_BRANCH_SHA") or environment.get("CI_MERGE_REQUEST_DIFF_BASE_SHA")
    commit = commit or environment.get("CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_SHA")
    if commit:
        return [Base(commit, "the merge request's base")]
    before = Base(environment.get("CI_COMMIT_BEFORE_SHA", ""), "the commit before this push")
    return _for_branch(before, _branch(environment.get("CI_DEFAULT_BRANCH", "")))


def _for_branch(before: Base, default_branch: Base) -> list[Base]:
    """Order the bases of a push, tag, schedule or manual start.

    A branch's earlier pushes may have been red too, so all of its work counts. On the default branch itself, the
    first holds no change and is passed over.
    """
    return [default_branch, before, PREVIOUS_COMMIT]


def _branch(name: str) -> Base:
    return Base(f"origin/{name}" if name else "", f"origin/{name}")


def _read_event(path: str) -> object:
    try:
        return json.loads(Path(path).read_bytes())
    except (OSError, ValueError):
        return {}


def _field(event: Any, *keys: str) -> str:
    for key in keys:
        event = event.get(key) if isinstance(event, dict) else None
    return event if isinstance(event, str) else ""
