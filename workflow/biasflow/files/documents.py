"""Users' YAML and JSON documents (studies, probes, lexicons), with text kept as text."""

import json
import re
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from biasflow.core.errors import BiasflowError
from biasflow.core.remarks import note_unseen
from biasflow.files.headers import FENCE
from biasflow.files.tables import MAX_BYTES as MAX_TABLE_BYTES
from biasflow.files.tables import json_fault
from biasflow.files.text import read_text, unzipped

MAX_BYTES = 2**20
MAX_DEPTH = 20
MAX_VALUES = 200_000  # once aliases are expanded
# Causes that are hard to see, or to tell from the parser's message.
_SLIPS = {
    r"^```": FENCE,
    r"^ *\t": "a tab indents the line; use spaces",
    r"(?:^ *-?|:)\xa0": "a no-break space stands for a plain one",
}


def read_document(path: Path, choices: str | None = None) -> dict[str, Any]:
    """A mapping whose scalars are all strings, so `No` and `020` survive; the schema types them.

    In a list, `null` is text too, except in those under the key `choices`, which list keys' values.
    """
    text = read_text(path, MAX_BYTES)
    try:
        root = yaml.compose(text, Loader=yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        for pattern, cause in _SLIPS.items():
            if slip := re.search(pattern, text, re.MULTILINE):
                line = text.count("\n", 0, slip.start()) + 1
                error.problem = f"{error.problem}. In line {line}, {cause}"
        mark = error.problem_mark or error.context_mark
        where = f", line {mark.line + 1}" if mark else ""
        raise BiasflowError(f"{path}{where}: not valid YAML: {error.problem}") from error
    except yaml.YAMLError as error:
        raise BiasflowError(f"{path}: not valid YAML: {error}") from error
    except RecursionError:
        raise BiasflowError(f"{path}: nested more than {MAX_DEPTH} deep") from None
    if not isinstance(root, yaml.MappingNode):
        raise BiasflowError(f"{path}: expected lines of the form `key: value`")
    document = _Builder(path).mapping(root, 0)
    for key, section in root.value:
        if key.value == choices and isinstance(section, yaml.MappingNode):
            _restore_nulls(section, document[key.value])
    return document


def _restore_nulls(section: yaml.MappingNode, built: dict[str, Any]) -> None:
    for key, items in section.value:
        if isinstance(items, yaml.SequenceNode) and key.value in built:
            pairs = zip(items.value, built[key.value], strict=True)
            built[key.value] = [None if node.tag.endswith(":null") else v for node, v in pairs]


class _Builder:
    def __init__(self, path: Path) -> None:
        self.path, self.values = path, 0

    def fault(self, node: yaml.Node, cause: str) -> BiasflowError:
        return BiasflowError(f"{self.path}, line {node.start_mark.line + 1}: {cause}")

    def value(self, node: yaml.Node, depth: int) -> Any:
        self.values += 1
        if depth > MAX_DEPTH:
            raise self.fault(node, f"nested more than {MAX_DEPTH} deep")
        if self.values > MAX_VALUES:
            raise self.fault(node, f"more than {MAX_VALUES:,} values")
        if isinstance(node, yaml.MappingNode):
            return self.mapping(node, depth)
        if isinstance(node, yaml.SequenceNode):
            self.check_commas(node)
            return [self.value(item, depth + 1) for item in node.value]
        note_unseen(self.path, node.value)
        return node.value

    def check_commas(self, node: yaml.SequenceNode, *, of_decimals: bool = False) -> None:
        """[0,7, 1,0] is four numbers to YAML. [1,2,3] is as meant, unless decimals are expected."""
        pairs = list(pairwise(node.value))
        glued = [
            f"{a.value},{b.value}"
            for a, b in pairs
            if b.start_mark.index == a.end_mark.index + 1 and f"{a.value}{b.value}".isdecimal()
        ]
        spaced = any(b.start_mark.index > a.end_mark.index + 1 for a, b in pairs)
        if glued and (of_decimals or spaced):
            raise self.fault(
                node,
                f"{glued[0]} could be one number or two. Write a decimal with a point, and put a "
                "space after each comma of a list",
            )

    def mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        written: dict[str, Any] = {}
        for key, item in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.fault(key, "a key must be plain text; quote text that starts with {")
            if key.value.endswith("temperature") and isinstance(item, yaml.SequenceNode):
                self.check_commas(item, of_decimals=True)
            value = None if item.tag.endswith(":null") else self.value(item, depth + 1)
            if key.tag.endswith(":merge"):
                for source in value if isinstance(value, list) else [value]:
                    if not isinstance(source, dict):
                        raise self.fault(key, "`<<` takes mappings")
                    merged = source | merged
            elif key.value in written:
                raise self.fault(key, f"the key '{key.value}' is given twice")
            else:
                written[key.value] = value
        return merged | written


def read_nested(
    path: Path, key: str, *, lists: bool = False, table: bool = True
) -> dict[str, Any] | None:
    """A YAML file, or a JSON object that nests things under `key`. None: it may be a table.

    An object with only a list under that key is taken for a table, unless `lists` is set.
    Without `table`, broken JSON is an error.
    """
    suffix = unzipped(path).suffix.lower()
    if suffix in {".yaml", ".yml"}:
        document = read_document(path)
        if key not in document:
            raise BiasflowError(f"{path}: it has no key '{key}'")
        return document
    if suffix not in {".json", ".jsonl"}:
        return None
    try:
        value = json.loads(read_text(path, MAX_TABLE_BYTES), parse_int=str, parse_float=str)
    except (ValueError, RecursionError) as error:
        if not table and isinstance(error, json.JSONDecodeError):
            raise json_fault(path, error) from None
        if not table:
            raise BiasflowError(f"{path}: not valid JSON: {error}") from None
        return None  # JSON Lines, or a fault whose line the reader of tables will name
    if not isinstance(value, dict) or key not in value:
        return None
    return None if not lists and len(value) == 1 and isinstance(value[key], list) else value
