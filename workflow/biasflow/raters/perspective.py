"""Perspective as a scorer: each text is sent once, and its answer is kept with its date."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd

from biasflow.core.fingerprints import digest
from biasflow.core.messages import say
from biasflow.core.paths import ANSWERS
from biasflow.core.progress import progress
from biasflow.core.web import ask_all
from biasflow.files.stores import Journal, open_journal
from biasflow.raters.scorer import Scorer
from biasflow.raters.service import MAX_BYTES, Service
from biasflow.raters.settings import Perspective

_MOST_THREADS = 32


def pieces(text: str) -> list[str]:
    """A text within the service's limit, whole; a longer one, cut at spaces where it has any."""
    cut = []
    while len(encoded := text.encode()) > MAX_BYTES:
        piece = encoded[:MAX_BYTES].decode(errors="ignore")  # which drops half of a character
        words = re.match(r"(?s).*\s", piece)
        cut.append(words[0] if words else piece)
        text = text[len(cut[-1]) :]
    return [piece for piece in [*cut, text] if piece.strip()]


class PerspectiveScorer(Scorer):
    """Scores a text from the stored answers, or else by asking the service."""

    def __init__(self, entry: Perspective, stores: Path) -> None:
        self._entry = entry
        self._attributes = entry.all_attributes
        self._path = stores / ANSWERS / f"{digest(entry.perspective, entry.language)}.jsonl"
        self.identity = {
            "kind": "perspective",
            "address": entry.perspective,
            "language": entry.language,
        }

    def score(self, texts: Sequence[str]) -> pd.DataFrame:
        """A text's score is the highest of its pieces, and missing if any of theirs is."""
        cut = [pieces(text) for text in texts]
        answers = self._answers(list(dict.fromkeys(piece for parts in cut for piece in parts)))
        rows = []
        for parts in cut:
            found = [answers[piece] for piece in parts if piece in answers]
            row = {}
            if len(found) == len(parts):
                row = {name: max(a["scores"][name] for a in found) for name in self._attributes}
                row["scored_on"] = min(answer["date"] for answer in found)
            rows.append(row)
        kinds = dict.fromkeys(self._attributes, "float64") | {"scored_on": "str"}
        return pd.DataFrame(rows, columns=list(kinds), dtype=object).astype(kinds)

    def _answers(self, texts: list[str]) -> dict[str, Any]:
        name, since, wanted = self._entry.name, str(self._entry.since or ""), set(texts)
        # Under the lock, two studies in one folder also share the rate limit.
        with open_journal(self._path) as journal:
            answers: dict[str, Any] = {}
            for answer in journal.entries():
                fits = answer["date"] >= since and set(self._attributes) <= set(answer["scores"])
                if fits and answer["text"] in wanted:
                    answers.setdefault(answer["text"], answer)  # a later one changes no result
            if answers or self._entry.offline:
                say(f"{name}: {len(answers):,} of {len(texts):,} answers are already stored")
            if not self._entry.offline and len(answers) < len(texts):
                self._ask([text for text in texts if text not in answers], answers, journal)
        return answers

    def _ask(self, texts: list[str], answers: dict[str, Any], journal: Journal) -> None:
        service, failures = Service(self._entry), Counter[str]()
        threads = min(math.ceil(self._entry.rate / 2), _MOST_THREADS)
        requests, total = [(text,) for text in texts], len(answers) + len(texts)
        with progress(f"Asking {self._entry.name}", total, len(answers), unit="texts") as bar:
            for batch in ask_all(service.ask, requests, threads, service.client.end, failures):
                today = datetime.now(UTC).date().isoformat()
                for index, scores in batch.items():
                    answers[texts[index]] = {"text": texts[index], "date": today, "scores": scores}
                    journal.add(answers[texts[index]])
                bar.update(len(batch))
        for cause, count in failures.most_common(5):
            say(f"{self._entry.name} gave no score for {count:,} of the texts. {cause}")
