"""Turns the JSON that radon and SonarQube write, or a plain list of objects, into one record for each module."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sbfl_fed.errors import InputError

Record = dict[str, Any]


def json_records(path: Path, text: str) -> tuple[list[Record], list[str]]:
    """The records, and notes for the user."""
    try:
        document = json.loads(text)
        if isinstance(document, list):
            return [scalars_of(record) for record in document], []
        if "components" in document:
            return sonar_records(document)
        return [record for file, measured in document.items() for record in radon_records(file, measured)], []
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{path} is not JSON that fedrak can read ({error}). Give a list with one object for each module, "
            "what `radon -j` writes, or SonarQube's api/measures/component_tree."
        ) from error


def scalars_of(record: Record) -> Record:
    return {name: value for name, value in record.items() if not isinstance(value, dict | list)}


def sonar_records(document: Record) -> tuple[list[Record], list[str]]:
    records = [
        {
            "path": component.get("path") or component["key"],
            "qualifier": component.get("qualifier"),
            **{measure["metric"]: measure.get("value") for measure in component.get("measures", ())},
        }
        for component in document["components"]
    ]
    total = document.get("paging", {}).get("total", 0)
    is_partial = total > len(records)
    return records, [f"This is one page of the export: {len(records):,} of {total:,} components."] if is_partial else []


def radon_records(file: str, measured: Record | list[Record]) -> Iterator[Record]:
    """`radon cc` gives a list of functions and classes for each file, and its other commands one object."""
    if isinstance(measured, dict):
        if "error" not in measured:
            yield {"name": file, **scalars_of(measured.get("total", measured))}
        return
    for block in measured:
        if block["type"] != "class":  # whose methods are listed too
            name = ".".join(filter(None, (block.get("classname"), block["name"])))
            lines = block["endline"] - block["lineno"] + 1
            yield {"name": f"{file}:{name}", "lines": lines, "complexity": block["complexity"]}
