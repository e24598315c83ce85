"""What makes a table's row the same record when it is met again, so that it is not released twice."""

import posixpath
from collections.abc import Iterable, Mapping

import numpy as np

from sbfl_fed.defects.tables.table import Table
from sbfl_fed.defects.tables.vocabulary import letters_and_digits
from sbfl_fed.federation.privacy.ledger import Identities, Marks, mark_records


def identify_modules(table: Table, first_paths: Mapping[str, str]) -> Identities:
    """Identifies a repository's modules by their paths, and by the paths that they had before git's renames."""
    paths = table.names.tolist()
    return Identities.by_name(mark_texts(paths), mark_texts(first_paths.get(path, path) for path in paths))


def identify_rows(table: Table) -> Identities:
    """Identifies a table's rows by their names, or else by their metrics. No label makes a row new.

    A renamed row is recognised by its metrics or by the last part of its path.
    """
    paths = [posixpath.normpath(name.replace("\\", "/")) for name in table.names.tolist()]
    # A blank name is read as the row's position, which changes whenever a row is inserted above it.
    named = np.array([table.named and not path.isdecimal() for path in paths], dtype=np.bool_)
    metrics = mark_metrics(table)
    file_names = mark_texts("\0" + posixpath.basename(path).casefold() for path in paths)  # "\0": never a whole name
    names = np.where(named, mark_texts(paths), metrics)
    return Identities(names[None], np.array([metrics, np.where(named, file_names, metrics)]), named)


def mark_texts(texts: Iterable[str]) -> Marks:
    return mark_records(text.encode(errors="backslashreplace") for text in texts)


def mark_metrics(table: Table) -> Marks:
    """Hashes each row's values, whatever the order of the columns and the file's format."""
    order = np.argsort([letters_and_digits(metric) for metric in table.metrics], kind="stable")
    values = np.nan_to_num(table.values[:, order], nan=-1e30).clip(-1e30, 1e30).astype("<f4")
    values += 0  # turns -0.0 into 0.0
    return mark_records(row.tobytes() for row in values)
