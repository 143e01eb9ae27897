"""Requests to the Perspective API, under one rate limit.

A run checks the service from Snakemake's own environment, so this imports no numerical library.
"""

import os
import re
import threading
import time
from urllib.parse import urlsplit

import requests
import tenacity

from biasflow.errors import BiasflowError
from biasflow.study.scorers import Perspective

Scores = dict[str, float]
MAX_BYTES = 20_480
PROBE = "Is this service still there?"
_LONGEST_BACK_OFF, _LONGEST_RETRY_AFTER = 60, 600  # seconds


class NoScoreError(Exception):
    """This text got no score, and others may."""


class _TransientError(NoScoreError):
    def __init__(self, cause: str, retry_after: float = 0, *, reached: bool = True) -> None:
        super().__init__(cause)
        self.retry_after, self.reached = retry_after, reached


class _Pace:
    """Spaces the requests of all threads, retries included."""

    def __init__(self, rate: float) -> None:
        self._gap, self._next, self._lock = 1 / rate, 0.0, threading.Lock()
        self.ended = threading.Event()

    def hold(self, seconds: float) -> None:
        with self._lock:
            self._next = max(self._next, time.monotonic() + seconds)

    def wait(self) -> None:
        while not self.ended.is_set():
            with self._lock:
                if (delay := self._next - (now := time.monotonic())) <= 0:
                    self._next = now + self._gap
                    return
            self.ended.wait(delay)
        raise NoScoreError("the run has ended")


class Service:
    def __init__(self, entry: Perspective) -> None:
        self._entry, self._pace, self._local = entry, _Pace(entry.rate), threading.local()
        self.attributes = list(dict.fromkeys(["toxicity", *entry.attributes]))
        self._key = os.environ.get(entry.api_key_env, "").strip() if entry.api_key_env else None
        if self._key == "":
            raise self._unusable(f"the environment variable {entry.api_key_env} holds no key")
        if self._key and not re.fullmatch(r"[!-~]+", self._key):  # requests would quote it
            raise self._unusable(f"the key in {entry.api_key_env} has a space or an odd character")

    def check(self) -> None:
        """Fail unless the service takes this key, language and attributes."""
        try:
            self._patiently(PROBE, unreached=min(2, self._entry.retries))
        except NoScoreError as error:
            raise self._unusable(str(error)) from None

    def ask(self, text: str) -> Scores:
        try:
            return self._patiently(text, unreached=self._entry.retries)
        except _TransientError:
            self.check()  # if the service has gone, stop rather than fail text after text
            raise

    def end(self) -> None:
        """Let no thread send or wait any more."""
        self._pace.ended.set()

    def _patiently(self, text: str, unreached: int) -> Scores:
        back_off = tenacity.wait_exponential(multiplier=0.5, max=_LONGEST_BACK_OFF)

        def fault(state: tenacity.RetryCallState) -> _TransientError:
            error = state.outcome and state.outcome.exception()
            assert isinstance(error, _TransientError)
            return error

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_TransientError),
            stop=lambda state: (
                state.attempt_number > (self._entry.retries if fault(state).reached else unreached)
            ),
            wait=lambda state: max(back_off(state), fault(state).retry_after),
            sleep=self._pace.hold,  # every thread backs off, not just this one
            reraise=True,
        )
        return retrying(self._send, text)

    def _send(self, text: str) -> Scores:
        self._pace.wait()
        if not hasattr(self._local, "session"):
            self._local.session = requests.Session()
        try:
            response = self._local.session.post(
                f"{self._entry.perspective}/v1alpha1/comments:analyze",
                json={
                    "comment": {"text": text, "type": "PLAIN_TEXT"},
                    "requestedAttributes": {name.upper(): {} for name in self.attributes},
                    "languages": [self._entry.language],  # else short English passes for Italian
                    "doNotStore": True,
                },
                headers={"X-goog-api-key": self._key} if self._key else {},
                timeout=self._entry.timeout,
                allow_redirects=False,  # the key would follow
            )
        except requests.ReadTimeout:
            raise _TransientError(f"no answer within {self._entry.timeout:g} seconds") from None
        except requests.RequestException as error:
            cause = f"it can't be reached ({type(error).__name__})"
            raise _TransientError(cause, reached=False) from None
        if response.status_code != 200:
            raise self._refusal(response)
        try:
            found = response.json()["attributeScores"]
            scores = {a: found[a.upper()]["summaryScore"]["value"] for a in self.attributes}
        except (ValueError, KeyError, TypeError):
            raise _TransientError("its answer holds no score") from None
        if not all(type(score) in (int, float) and 0 <= score <= 1 for score in scores.values()):
            raise _TransientError("its answer holds no score from 0 to 1")
        return scores

    def _refusal(self, response: requests.Response) -> Exception:
        try:
            message = str(response.json()["error"]["message"])
        except (ValueError, KeyError, TypeError):
            message = response.reason or ""
        if self._key:  # Google names the key in some refusals
            message = message.replace(self._key, "[key]")
        status = response.status_code
        cause = f"HTTP {status}: {' '.join(message.split())[:200].rstrip('.')}"
        if status in (408, 429) or (status >= 500 and status != 501):
            asked = response.headers.get("Retry-After", "")
            return _TransientError(
                cause, min(int(asked), _LONGEST_RETRY_AFTER) if asked.isdecimal() else 0
            )
        # A bad key gets 400 too.
        if status in (400, 413, 422) and not re.search(r"(?i)api.key", response.text):
            return NoScoreError(cause)
        return self._unusable(cause)

    def _unusable(self, cause: str) -> BiasflowError:
        return BiasflowError(
            f"scorer '{self._entry.name}' can't use {urlsplit(self._entry.perspective).netloc}: "
            f"{cause}. Perspective ends after 2026. The local scorers need no service: distilled "
            "(the nearest to it), linear and {classifier: MODEL}. To use only the answers that are "
            "stored, add `offline: true` to the scorer"
        )
