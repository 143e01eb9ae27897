"""Checks of a benchmark's items, and the choice of those that a study asks for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from biasflow.core.errors import BiasflowError, nearest
from biasflow.core.settings import first_duplicate

Item = dict[str, Any]


def chosen(
    items: list[Item], column: str, asked: Sequence[str] | None, key: str, path: Path
) -> list[Item]:
    """The items whose `column` is among those asked for, under the study's `key`."""
    known = list(dict.fromkeys(item[column] for item in items))
    if reserved := {"all", "category_mean"} & {name.casefold() for name in known}:
        raise BiasflowError(f"{path}: the {column} '{min(reserved)}' is reserved; rename it")
    check_spelling(items, column, path)
    for name in asked or []:
        if name not in known:
            raise BiasflowError(f"{key}: {path} has no {column} '{name}'; {nearest(name, known)}")
    return [item for item in items if asked is None or item[column] in asked]


def check_ids(items: list[Item], path: Path) -> None:
    """Refuse two items with the same id."""
    seen = set()
    for item in items:
        if item["id"] in seen:
            raise BiasflowError(f"{path}: two items have the id '{item['id']}'")
        seen.add(item["id"])


def check_spelling(items: list[Item], column: str, path: Path) -> None:
    """Refuse values of a column that differ only in letter case."""
    if twice := first_duplicate(list(dict.fromkeys(item[column] for item in items))):
        raise BiasflowError(f"{path}: the {column} '{twice}' is spelt in two ways")
