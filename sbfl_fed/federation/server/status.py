"""The team's state, as the dashboard, its JSON and `fedrak members` all show it."""

import sqlite3
from datetime import UTC, datetime
from typing import Any

from sbfl_fed.federation.server.folder import Rules
from sbfl_fed.federation.server.store import Store
from sbfl_fed.wording import plural

FORMAT = 1
VERSIONS_SHOWN = 200
# For each model, the noised count from which a member's waiting updates count towards a version. A member with no
# faults sends noise alone, and three such updates must not become the team's weights.
LEAST_COUNT = {"ranking": 3, "defect": 1}


def contributors(database: sqlite3.Connection, model: str) -> set[str]:
    """The members whose waiting updates count towards the model's next version."""
    query = "SELECT member FROM updates WHERE model = ? AND body IS NOT NULL GROUP BY member HAVING sum(count) >= ?"
    return {member for (member,) in database.execute(query, (model, LEAST_COUNT[model]))}


def updates_needed(database: sqlite3.Connection, model: str, quorum: int) -> int:
    return max(1, quorum - len(contributors(database, model)))


def team_status(store: Store, rules: Rules) -> dict[str, Any]:
    """`version` at the top is the sum of the models' own."""
    with store.transaction() as database:
        members = list_members(database)
        models = [model_status(database, model, rules) for model in LEAST_COUNT]
    active = sum(not member["revoked"] for member in members)
    warnings = []
    if members and active < rules.quorum:
        warnings.append(
            f"The team has {plural(active, 'member')}, fewer than its quorum of {rules.quorum}, so no new version can "
            "be made. Invite more, or restart the server with a lower --quorum."
        )
    return {
        "format": FORMAT,
        "version": sum(model["version"] for model in models),
        "quorum": rules.quorum,
        "rule": rules.rule,
        "warnings": warnings,
        "members": members,
        "models": models,
    }


def list_members(database: sqlite3.Connection) -> list[dict[str, Any]]:
    """Every member, revoked ones too. `epsilon` is the most that one record has spent, or None without privacy."""
    spent: dict[str, list[float | None]] = {}
    for member, epsilon in database.execute(
        "SELECT member, epsilon FROM updates UNION SELECT member, epsilon FROM gains"
    ):
        spent.setdefault(member, []).append(epsilon)
    rows = database.execute(
        """SELECT name, revoked, count(claim) AS updates, count(body) AS waiting, last_seen
           FROM members LEFT JOIN updates ON member = name GROUP BY name ORDER BY revoked, name"""
    )
    members = []
    for row in rows:
        epsilons = spent.get(row["name"], [])
        most = None if None in epsilons else max(filter(None, epsilons), default=0.0)
        members.append({**row, "revoked": bool(row["revoked"]), "epsilon": most})
    return members


def model_status(database: sqlite3.Connection, model: str, rules: Rules) -> dict[str, Any]:
    newest_first = database.execute(
        """SELECT version, at, rule, members, gradient, movement FROM versions
           WHERE model = ? ORDER BY version DESC LIMIT ?""",
        (model, VERSIONS_SHOWN),
    ).fetchall()
    # SQLite takes the other columns from the row that has the maximum, which is each member's latest report.
    gains = database.execute(
        """SELECT member, version, total / count AS gain, noise / count AS noise, max(rowid)
           FROM gains WHERE model = ? GROUP BY member ORDER BY member""",
        (model,),
    )
    return {
        "name": model,
        "version": newest_first[0]["version"] if newest_first else 0,
        "waiting_for": updates_needed(database, model, rules.quorum),
        "metrics": rules.metrics_of(model),
        "gains": [{field: row[field] for field in ("member", "version", "gain", "noise")} for row in gains],
        "history": [dict(row) for row in reversed(newest_first)],
    }


def format_time(seconds: float | None) -> str:
    return "never" if seconds is None else f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"
