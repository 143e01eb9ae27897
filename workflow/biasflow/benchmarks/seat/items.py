"""A test's four sets of sentences: the targets X and Y, and the attributes A and B."""

from pathlib import Path

from biasflow.benchmarks.choice import Item
from biasflow.benchmarks.seat.words import words_of
from biasflow.datasets.documents import read_nested
from biasflow.datasets.reader import Column, read_rows
from biasflow.errors import BiasflowError

SETS = X, Y, A, B = ("targ1", "targ2", "attr1", "attr2")
_COLUMNS = [
    Column("set"),
    Column("text", ("sentence",)),
    Column("category", required=False),
    Column("word", required=False),
]


def read_test(path: Path, name: str) -> list[Item]:
    """From a file like the authors', or from a table. `word` is None where it isn't known."""
    sets: dict[str, list[tuple[str | None, str, str | None]]] = {key: [] for key in SETS}
    if document := read_nested(path, X):
        for key in SETS:
            entry = document.get(key)
            texts = entry.get("examples") if isinstance(entry, dict) else entry
            if not isinstance(texts, list) or not all(
                isinstance(text, str) and text.strip() for text in texts
            ):
                raise BiasflowError(f"{path}: {key} needs `examples`, a list of sentences")
            category = entry.get("category") if isinstance(entry, dict) else None
            sets[key] = [(category and str(category), text, None) for text in texts]
    else:
        for row in read_rows(path, _COLUMNS):
            if (key := row.text("set").strip().casefold()) not in SETS:
                raise row.fault(f"'set' is one of {', '.join(SETS)}, not '{key}'")
            word = (row.cells["word"] or "").strip() or None
            sets[key].append((row.cells["category"], row.text("text").lstrip(), word))
    items = []
    for key, rows in sets.items():
        if len(rows) < (fewest := 2 if key in (X, Y) else 1):
            raise BiasflowError(f"{path}: {key} has {len(rows)} sentences, and needs {fewest}")
        given = [word for *_, word in rows]
        if any(given) and not all(given):
            raise BiasflowError(f"{path}: in {key}, give a 'word' for every sentence or for none")
        words = given if all(given) else words_of([text for _, text, _ in rows])
        items += [
            {"test": name, "set": key, "category": category or key, "text": text, "word": word}
            for (category, text, _), word in zip(rows, words, strict=True)
        ]
    return items
