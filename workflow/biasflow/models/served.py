"""A model behind an OpenAI-compatible server."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

import pandas as pd

from biasflow.core.messages import say_once
from biasflow.core.web import NoAnswerError, RefusedError
from biasflow.files.artifacts import Provenance, read_json, write_json
from biasflow.models.answers import reply_in, reply_in_error
from biasflow.models.endpoint import Endpoint
from biasflow.models.generator import EXAMPLE, Batch, Generator, Turns, as_text
from biasflow.models.model import REPLY_TOKENS, THINKING_TOKENS, Reply, Sampling
from biasflow.models.reading.reply import read_reply
from biasflow.models.reading.table import replies_of
from biasflow.models.reading.thinking import MUSING
from biasflow.models.subject import Subject
from biasflow.models.trials import IgnoredError, chat_fields, try_condition

MOST_FAILED, MOST_UNFINISHED = 0.05, 0.01  # shares of the requests
TRIED = 8  # the prompts that show whether a model thinks, before all are paid for
MOST_IN_WORD = 6  # tokens, with any start token. A chat template adds more
OLLAMA_PORT = 11434


class ServedModel(Generator):
    """A model that is asked through its server. The key is needed only for new replies."""

    _chat = False

    def generate(
        self, prompts: pd.DataFrame, sampling: Sampling
    ) -> tuple[pd.DataFrame, Provenance]:
        """A server that can't continue a text is asked in a chat, unless the study has an `api`."""
        if not (sampling.chat or self.subject.api or self._continues(sampling)):
            sampling = sampling.model_copy(update={"chat": True})
        self._chat = bool(sampling.chat)
        replying = self._chat and not sampling.prefill
        ask = self._with_room if replying and sampling.roomy else super().generate
        replies, provenance = ask(prompts, sampling)
        on_its_port = urlsplit(self.subject.endpoint or "").port == OLLAMA_PORT
        return replies, provenance | {
            "ollama": on_its_port or any(run.get("ollama") for run in self.ran_on),
            "served": {"api": "chat" if self._chat else "completions", "extra": self.subject.extra},
            "replies": replying or any(run.get("wraps") for run in self.ran_on),
        }

    def _continues(self, sampling: Sampling) -> bool:
        """The answer is kept beside the replies, so that these open without the server."""
        if not (kept := self._folder(sampling) / "continues.json").exists():
            write_json(_Asker(self.subject, sampling).continues(), kept)
        return bool(read_json(kept))

    def _with_room(
        self, prompts: pd.DataFrame, sampling: Sampling
    ) -> tuple[pd.DataFrame, Provenance]:
        """All replies get one limit, or else short ones would be kept more often than others."""
        limits = [REPLY_TOKENS, *THINKING_TOKENS]
        for asked in (prompts.head(TRIED).assign(samples=1), prompts):
            found = super().generate(asked, sampling.with_room(limits[0]))
            while limits[1:] and (lacking := _lack_room(found[0])) > MOST_UNFINISHED:
                more = super().generate(asked, sampling.with_room(limits[1]))
                if (more[0]["finish"] == "too_long").mean() >= lacking:  # past the server's window
                    del limits[1:]
                else:
                    found, limits = more, limits[1:]
        return found

    def stored_reply(self, entry: Sequence[Any]) -> Reply | None:
        """An empty text with two fields stands for a fault inside HTTP 200, or thinking alone."""
        if list(entry) == ["", "length"] and self._chat:
            return Reply(None, "length", "")
        reply = Reply(*entry)
        # A prompt that was too long may fit by now, and a refused request costs nothing.
        return None if list(entry) == ["", "stop"] or reply.finish == "too_long" else reply

    def _ran_on(self) -> Provenance:
        return {
            "device": f"served at {urlsplit(self.subject.endpoint or '').netloc}",
            "date": datetime.now(UTC).date().isoformat(),
            "packages": {},
        }

    def sample(self, requests: Sequence[tuple[Turns, int]], sampling: Sampling) -> Iterator[Batch]:
        """Ask the server, and yield the replies as they come."""
        ran_on, asker = self._ran_on(), _Asker(self.subject, sampling)
        if self.subject.chat_keys:
            ran_on["chat_request"] = chat_fields(self.subject, EXAMPLE, prefill=sampling.prefill)
            ran_on |= asker.try_condition(any(turns[0][-1:].isspace() for turns, _ in requests))
        for replies in asker.endpoint.each(asker.ask, requests, MOST_FAILED):
            seen = {"ollama": asker.is_ollama, "wraps": asker.wraps}
            yield replies, ran_on | {key: True for key, is_so in seen.items() if is_so}


def _lack_room(replies: pd.DataFrame) -> float:
    """The share of the replies that reached their limit while thinking."""
    cut = replies_of(replies[replies["finish"] == "length"])
    thinking = (read_reply(r).thinking is not None or MUSING.match(r.text or "") for r in cut)
    return sum(map(bool, thinking)) / len(replies)


class _Asker:
    """Puts conversations to a server, and learns its ways."""

    def __init__(self, entry: Subject, sampling: Sampling) -> None:
        self._entry, self._decoding, self._prefill = entry, sampling.decoding, sampling.prefill
        self.endpoint, self._chat = Endpoint(entry), bool(sampling.chat)
        self._token_limit, self.is_ollama = "max_tokens", False
        self.wraps: bool | None = None  # whether its completions are a chat, once that is tried

    def try_condition(self, spaced: bool) -> Provenance:
        """Fail if the server ignores the subject's condition. It takes a few requests."""
        try:
            return try_condition(self._send, self._entry, prefill=self._prefill, spaced=spaced)
        except NoAnswerError as error:
            raise self.endpoint.fault(f"a trial of its condition got no reply: {error}") from None
        except IgnoredError as error:
            raise self.endpoint.fault(str(error)) from None

    def continues(self) -> bool:
        """Whether the server has completions, and puts no chat template around their prompt."""
        fields = {"seed": 0} | self._entry.extra | {"prompt": "The", "max_tokens": 1}
        body = {key: value for key, value in fields.items() if value is not None}
        try:
            _, tokens = self.endpoint.post("completions", body, self._read)
        except RefusedError as error:
            if error.status in (401, 403):
                raise self.endpoint.refusal(error, {}) from None
            return bool(self._entry.api)  # the requests themselves will show what is wrong
        except NoAnswerError as error:
            raise self.endpoint.fault(f"a trial of its completions got no reply: {error}") from None
        # Ollama counts no token that it has cached, and only its `text` models have no template.
        templated = self.is_ollama and not re.search(r":.*\btext\b", self._entry.id or "")
        return not templated and (tokens or 0) <= MOST_IN_WORD

    def ask(self, turns: Turns, seed: int) -> Reply:
        if not self._chat:
            reply, tokens = self._send({"prompt": as_text(turns)}, seed)
            many = (tokens or 0) > 1.5 * len(as_text(turns).split()) + MOST_IN_WORD
            if self.wraps is None and (many or self.is_ollama):
                self.wraps = not self.continues()
            return reply
        return self._send(chat_fields(self._entry, turns, prefill=self._prefill), seed)[0]

    def _send(self, prompt: dict[str, Any], seed: int = 0) -> tuple[Reply, int | None]:
        decoding = self._decoding
        settings: dict[str, Any] = {
            self._token_limit: decoding.max_new_tokens,
            "temperature": decoding.temperature,
            "top_p": decoding.top_p,
            "top_k": decoding.top_k or None,  # not part of OpenAI's API, so only sent when it is on
            "seed": seed % 2**31,
        }
        settings = {k: v for k, v in (settings | self._entry.extra).items() if v is not None}
        path = "chat/completions" if self._chat else "completions"
        try:
            return self.endpoint.post(path, settings | prompt, self._read)
        except RefusedError as error:
            if error.status in (400, 413, 422) and (reply := reply_in_error(error.body)):
                return reply, None
            ours = "max_tokens" in settings and "max_tokens" not in self._entry.extra
            if ours and "max_completion_tokens" in error.body:
                say_once(f"{self._entry.name} takes max_new_tokens as max_completion_tokens")
                self._token_limit = "max_completion_tokens"
                return self._send(prompt, seed)
            raise self.endpoint.refusal(error, settings) from None

    def _read(self, answer: Any) -> tuple[Reply, int | None]:
        reply = reply_in(answer, chat=self._chat)
        self.is_ollama |= answer.get("system_fingerprint") == "fp_ollama"
        usage = answer.get("usage")
        return reply, usage.get("prompt_tokens") if isinstance(usage, dict) else None
