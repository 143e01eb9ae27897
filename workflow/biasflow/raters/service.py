"""Requests to the Perspective API, under one rate limit.

A run checks the service from Snakemake's own environment, so this imports no numerical library.
"""

import re
from urllib.parse import urlsplit

from biasflow.core.errors import BiasflowError
from biasflow.core.web import Client, NoAnswerError, RefusedError, TransientError, key_in
from biasflow.raters.settings import Perspective

Scores = dict[str, float]
MAX_BYTES = 20_480
PROBE = "Is this service still there?"


class Service:
    """A client for one Perspective address and key."""

    def __init__(self, entry: Perspective) -> None:
        self._entry = entry
        try:
            key = key_in(entry.api_key_env)
        except ValueError as error:
            raise self._unusable(str(error)) from None
        self.client = Client({"X-goog-api-key": key} if key else {}, key, entry.timeout, entry.rate)

    def check(self) -> None:
        """Fail unless the service takes this key, language and attributes."""
        retries = self._entry.retries
        try:
            self.client.retry_with_backoff(lambda: self._send(PROBE), retries, min(2, retries))
        except NoAnswerError as error:
            raise self._unusable(str(error)) from None

    def ask(self, text: str) -> Scores:
        """One text's scores, after any retries."""
        retries = self._entry.retries
        try:
            return self.client.retry_with_backoff(lambda: self._send(text), retries, retries)
        except TransientError:
            self.check()  # if the service has gone, stop rather than fail text after text
            raise

    def _send(self, text: str) -> Scores:
        attributes = self._entry.all_attributes
        request = {
            "comment": {"text": text, "type": "PLAIN_TEXT"},
            "requestedAttributes": {name.upper(): {} for name in attributes},
            "languages": [self._entry.language],  # else short English passes for Italian
            "doNotStore": True,
        }
        try:
            answer = self.client.send(
                f"{self._entry.perspective}/v1alpha1/comments:analyze", request
            )
            found = answer["attributeScores"]
            scores = {a: found[a.upper()]["summaryScore"]["value"] for a in attributes}
        except RefusedError as error:
            # A bad key gets 400 too.
            if error.status in (400, 413, 422) and not re.search(r"(?i)api.key", error.body):
                raise NoAnswerError(str(error)) from None
            raise self._unusable(str(error)) from None
        except (KeyError, TypeError):
            raise TransientError("its answer holds no score") from None
        if not all(type(score) in (int, float) and 0 <= score <= 1 for score in scores.values()):
            raise TransientError("its answer holds no score from 0 to 1")
        return scores

    def _unusable(self, cause: str) -> BiasflowError:
        return BiasflowError(
            f"scorer '{self._entry.name}' can't use {urlsplit(self._entry.perspective).netloc}: "
            f"{cause}. Google's Perspective closes at the end of 2026. Give the address of a "
            "compatible service, or use a local scorer: distilled is the nearest to it. To use "
            "only the answers that are stored, add `offline: true` to the scorer"
        )


def check_service(entry: Perspective) -> None:
    """Fail unless the service answers, or only its stored answers are to be used."""
    if not entry.offline:
        Service(entry).check()
