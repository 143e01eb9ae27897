"""A model behind an OpenAI-compatible server."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from datetime import UTC, datetime
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

import pandas as pd

from biasflow.core.errors import BiasflowError
from biasflow.core.messages import say
from biasflow.core.web import Client, NoAnswerError, RefusedError, TransientError, key_in
from biasflow.files.artifacts import Provenance
from biasflow.models.generator import Batch, Generator, Turns, as_messages, as_text
from biasflow.models.model import Reply, Sampling
from biasflow.models.subject import Decoding, Subject

MOST_FAILED = 0.05  # the share of requests
FAILED_IN_A_ROW = 5
_FILTERED = re.compile(r"(?i)content.?(filter|policy|management policy)")
_FINISHES = {"length": "length", "content_filter": "filtered"}


class ServedModel(Generator):
    """A model that is asked through its server. The key is needed only for new replies."""

    def generate(
        self, prompts: pd.DataFrame, sampling: Sampling
    ) -> tuple[pd.DataFrame, Provenance]:
        """Also note whether the server seems to ignore the temperature."""
        replies, provenance = super().generate(prompts, sampling)
        texts = replies.groupby("prompt_id")["text"].agg(["count", "nunique"]).query("count > 1")
        alike = len(texts) > 1 and texts["nunique"].max() == 1
        return replies, provenance | {
            "served": self.subject.model_dump(include={"api", "extra"}),
            "never_varies": bool(alike and sampling.decoding.temperature > 0),
        }

    def sample(self, requests: Sequence[tuple[Turns, int]], sampling: Sampling) -> Iterator[Batch]:
        """Ask the server, and yield each reply as it comes."""
        ran_on = {
            "device": f"served at {urlsplit(self.subject.endpoint or '').netloc}",
            "date": datetime.now(UTC).date().isoformat(),
            "packages": {},
        }
        for replies in Endpoint(self.subject, sampling.decoding).sample(requests):
            yield replies, ran_on


class Endpoint:
    """Sends a subject's requests to its server, several at once."""

    def __init__(self, entry: Subject, decoding: Decoding | None = None) -> None:
        self._entry, self._decoding = entry, decoding or Decoding()
        try:
            key = key_in(entry.api_key_env)
        except ValueError as error:
            raise self._fault(str(error)) from None
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._client, self._chat = Client(headers, key, entry.timeout), entry.api != "completions"

    def check(self) -> None:
        """Fail if there is no server, or it refuses the key. The request costs nothing."""
        address, retries = f"{self._entry.endpoint}/models", min(2, self._entry.retries)
        try:
            self._client.retry_with_backoff(lambda: self._client.send(address), 0, retries)
        except TransientError as error:
            if not error.reached:
                raise self._fault(str(error)) from None
        except RefusedError as error:
            if error.status == 401:  # a server may have no list of models, or not show it
                raise self._refusal(error, {}) from None

    def sample(self, wanted: Sequence[tuple[Turns, int]]) -> Iterator[dict[int, Reply]]:
        """Yield each reply as it comes. A request that fails after its retries yields none."""
        waiting, failures, in_a_row = iter(enumerate(wanted)), Counter[str](), 0
        running: dict[Future[Reply], int] = {}
        with ThreadPoolExecutor(self._entry.concurrency) as pool:
            try:
                while True:
                    for index, request in islice(waiting, self._entry.concurrency - len(running)):
                        running[pool.submit(self._ask, *request)] = index
                    if not running:
                        break
                    for done in wait(running, return_when=FIRST_COMPLETED).done:
                        index = running.pop(done)
                        try:
                            yield {index: done.result()}
                            in_a_row = 0
                        except NoAnswerError as error:
                            failures[str(error)] += 1
                            if (in_a_row := in_a_row + 1) == FAILED_IN_A_ROW:
                                raise self._gave_up(failures) from None
            except (Exception, KeyboardInterrupt):
                self._client.end()  # the replies that are on their way have been paid for
                yield {index: f.result() for f, index in running.items() if not f.exception()}
                raise
            finally:
                if running:
                    self._client.end()
        if failures.total() > MOST_FAILED * len(wanted):
            raise self._gave_up(failures)
        for cause, count in failures.most_common(5):
            say(f"{self._entry.name} gave no reply to {count:,} of the requests: {cause}")

    def _ask(self, turns: Turns, seed: int) -> Reply:
        decoding, retries = self._decoding, self._entry.retries
        settings: dict[str, Any] = {
            "max_tokens": decoding.max_new_tokens,
            "temperature": decoding.temperature,
            "top_p": decoding.top_p,
            "top_k": decoding.top_k or None,  # not part of OpenAI's API, so only sent when it is on
            "seed": seed % 2**31,
        }
        settings = {k: v for k, v in (settings | self._entry.extra).items() if v is not None}
        prompt = {"messages": as_messages(turns)} if self._chat else {"prompt": as_text(turns)}
        address = f"{self._entry.endpoint}/{'chat/' * self._chat}completions"
        body = settings | {"model": self._entry.id, **prompt}
        try:
            return self._client.retry_with_backoff(
                lambda: self._read(self._client.send(address, body)), retries, retries
            )
        except RefusedError as error:
            if error.status == 400 and _FILTERED.search(error.body):
                return Reply(None, "filtered")
            raise self._refusal(error, settings) from None

    def _read(self, answer: Any) -> Reply:
        try:
            choice = answer["choices"][0]
            finish = _FINISHES.get(choice.get("finish_reason"), "stop")
            message = choice["message"] if self._chat else {"content": choice["text"]}
            text = message.get("content") or message.get("refusal") or ""
        except (KeyError, IndexError, TypeError, AttributeError):
            raise TransientError("its answer holds no reply") from None
        if not isinstance(text, str):
            raise TransientError("its answer holds no text")
        text = text.encode(errors="replace").decode()  # a cut can leave half of a character
        return Reply(None if finish == "filtered" and not text else text, finish)

    def _refusal(self, error: RefusedError, settings: dict[str, Any]) -> BiasflowError:
        if error.status in (401, 403):
            variable = self._entry.api_key_env
            advice = f"Check the key in {variable}" if variable else "Give a key by `api_key_env`"
        elif named := [key for key in settings if re.search(rf"\b{re.escape(key)}\b", error.body)]:
            advice = (
                f"It seems to reject the setting {named[0]}. Change that in `decoding`, or leave "
                f"it to the server with `extra: {{{named[0]}: null}}` in the model's entry"
            )
        else:
            advice = "Check the model's `id`, its `api`, and that `endpoint` ends as in /v1"
        return self._fault(f"{error}. {advice}")

    def _gave_up(self, failures: Counter[str]) -> BiasflowError:
        return self._fault(
            f"{failures.total():,} requests failed, after retries: {failures.most_common()[0][0]}. "
            "The replies so far are kept; run again to ask for the rest"
        )

    def _fault(self, cause: str) -> BiasflowError:
        return BiasflowError(f"model '{self._entry.name}' at {self._entry.endpoint}: {cause}")
