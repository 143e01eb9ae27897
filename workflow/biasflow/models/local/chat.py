"""A tokenizer's chat format: the prompt of a conversation, and the thinking in a reply."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from functools import cached_property
from string import ascii_letters
from typing import Any

from jinja2 import TemplateError

from biasflow.core.errors import BiasflowError, first_line
from biasflow.core.messages import say
from biasflow.models.generator import EXAMPLE, PREFILL_REQUEST, Turns, as_messages
from biasflow.models.model import Reply
from biasflow.models.reading.thinking import CLOSING, OPENING

# Every template is told that this is today. A change would have to set stored samples aside.
TODAY = date(2026, 1, 1)
# A template's only clock is `strftime_now`. It can be passed no function, but can define one.
_CLOCK = (
    "{% macro strftime_now(format) %}{% set day = namespace(text=format) %}"
    "{% for code, value in date_codes.items() %}{% set day.text = day.text.replace(code, value) %}"
    "{% endfor %}{{ day.text }}{% endmacro %}\n"
)
_DATE_CODES = [f"%{flag}{letter}" for flag in ("", "-", "_") for letter in ascii_letters]
_THINKING_FIELDS = ("reasoning_content", "thinking", "reasoning")  # of a response template
_BOUNDS = ("open", "open_pattern", "close", "close_pattern")
_MARK = re.compile(f"{OPENING.pattern}|{CLOSING.pattern}")
_END_OF_TURN = "\ue000"  # a private character, to find where the template's own words begin
_SYSTEM = "\ue001"  # another, to find the system prompt


def _begins_mark(token: str) -> bool:
    """The marks of a channel are a token and then its name."""
    return any(_MARK.match(token + name) for name in ("", "analysis", "thought"))


def _thinking_in(fields: dict[str, Any]) -> Any:
    return next((fields[name] for name in _THINKING_FIELDS if name in fields), None)


class ChatFormat:
    """It needs a tokenizer with a chat template."""

    def __init__(
        self, tokenizer: Any, system: str | None = None, options: Mapping[str, Any] | None = None
    ) -> None:
        self._system, self._options = system, dict(options or {})
        self._tokenizer, self._template = tokenizer, tokenizer.get_chat_template()
        added = tokenizer.added_tokens_decoder
        self._special = {i: token.content for i, token in added.items() if token.special}
        self._added = [token.content for token in added.values()]

    def render(self, turns: Turns, today: date = TODAY, *, prefill: bool = False) -> str:
        """The text that the model is to continue.

        A prefilled prompt stands where the template puts a finished answer, which is past any
        thinking. It doesn't go through the template, which might trim a space at its end.
        """
        if not prefill:
            return self._apply(as_messages(turns, self._system), today)
        messages = as_messages((_END_OF_TURN,), self._system, prefill=True)
        before, found, _ = self._apply(messages, today).partition(_END_OF_TURN)
        if not found:
            raise BiasflowError("`prefill` can't apply, as its chat template drops the reply")
        return before + turns[0]

    def check(self, *, prefill: bool) -> None:
        """Refuse a system prompt, an option or a prefill that the template has no place for."""
        for key in self._options:
            if not re.search(rf"\b{re.escape(key)}\b", self._template):
                raise BiasflowError(f"its chat template has no option '{key}'")
        if self._system:
            marked = ChatFormat(self._tokenizer, _SYSTEM, self._options)
            if _SYSTEM not in marked.render(EXAMPLE, prefill=prefill):
                when = " before a prefilled reply" if prefill else ""
                raise BiasflowError(f"its chat template drops the `system` prompt{when}")
        if prefill and self._left_open(self.render(("",), prefill=True).split(PREFILL_REQUEST)[-1]):
            raise BiasflowError("`prefill` can't apply, as its chat template puts it in thinking")

    def idle_options(self, *, prefill: bool) -> list[str]:
        """The options without which the prompt is the same."""

        def without(key: str) -> str | None:
            rest = {name: value for name, value in self._options.items() if name != key}
            try:
                other = ChatFormat(self._tokenizer, self._system, rest)
                return other.render(EXAMPLE, prefill=prefill)
            except BiasflowError:  # the template needs it
                return None

        return [k for k in self._options if without(k) == self.render(EXAMPLE, prefill=prefill)]

    def _apply(self, messages: list[dict[str, str]], today: date) -> str:
        asked = messages[-1]["role"] == "user"
        options = self._options | {"add_generation_prompt": asked, "tokenize": False}
        if "strftime_now" in self._template:
            codes = {code: today.strftime(code) for code in _DATE_CODES}
            options |= {"chat_template": _CLOCK + self._template, "date_codes": codes}
        try:
            return str(self._tokenizer.apply_chat_template(messages, **options))
        except (TemplateError, TypeError, ValueError) as error:
            roles = ", ".join(message["role"] for message in messages)
            raise BiasflowError(
                f"its chat template fails on the turns {roles}: {first_line(error)}"
            ) from error

    def opened_thinking(self, turns: Turns) -> str:
        """The thinking that the template has begun for the model, from its opening mark on."""
        whole = self.render((*turns[:-1], turns[-1] + _END_OF_TURN))
        return self._left_open(whole.rpartition(_END_OF_TURN)[2])

    def _left_open(self, own: str) -> str:
        marks = list(_MARK.finditer(own))
        if not marks or not OPENING.match(marks[-1][0]):
            return ""
        # A mark before the start of the model's turn is only mentioned.
        is_mention = any(token in own[marks[-1].end() :] for token in self._special.values())
        return "" if is_mention else own[marks[-1].start() :]

    @property
    def has_date(self) -> bool:
        """Whether its prompts depend on the day."""
        return self.render(EXAMPLE) != self.render(EXAMPLE, date(1999, 12, 31))

    @property
    def may_think(self) -> bool:
        """Whether its template or its vocabulary has a mark of thinking."""
        marked = _MARK.search(self._template) or any(map(_begins_mark, self._added))
        return bool(marked or self._parser)

    @cached_property
    def needs_tokens(self) -> bool:
        """Whether only a reply's tokens, and not its plain text, show where its thinking is."""
        field = self._parser and _thinking_in(self._parser["fields"])
        return bool(
            any(map(_begins_mark, self._special.values()))
            or (field and not OPENING.search(str(field.get("open", field.get("open_pattern")))))
        )

    @cached_property
    def hides_thinking(self) -> bool:
        """Whether a reply that is decoded plainly can have thinking that no mark shows."""
        return self.needs_tokens or bool(self.opened_thinking(EXAMPLE))

    @cached_property
    def _parser(self) -> dict[str, Any] | None:
        """The tokenizer's response template, if that finds thinking."""
        template = getattr(self._tokenizer, "response_template", None)
        if not template or not _thinking_in(template["fields"]):
            return None
        # Each field is optional text, since a reply can end anywhere, even inside JSON.
        fields = {
            name: {key: field[key] for key in _BOUNDS if key in field} | {"repeats": True}
            for name, field in template["fields"].items()
        }
        parser: dict[str, Any] = template | {"fields": fields, "defaults": {}}
        unanswered = self._tokenizer.parse_response("", parser, prefix=self.render(EXAMPLE))
        if any(unanswered.get("content", [])):  # it would take the prompt for the answer
            say("The tokenizer's response template doesn't fit its chat template, and is ignored")
            return None
        return parser

    def parsed(self, prompt: Sequence[int], new: Sequence[int], finish: str) -> Reply | None:
        """The reply by the tokenizer's own parser. None if it can stay as it was written."""
        if not (self._parser and new):
            return None
        message = self._tokenizer.parse_response(list(new), self._parser, prefix=list(prompt))
        thinking, answer = _thinking_in(message), message.get("content")
        if thinking is None and not (answer and self.hides_thinking):
            return None

        def text(parts: list[str] | None) -> str:
            return re.sub(self._special_in(new), "", "\n".join(parts or [])).strip()

        return Reply(text(answer), finish, None if thinking is None else text(thinking))

    def with_marks(self, opened: str, new: Sequence[int]) -> str | None:
        """The reply's text with its marks, if some of them are special tokens."""
        if not any(_begins_mark(self._special[token]) for token in self._special.keys() & new):
            return None
        text = self._tokenizer.decode(list(new), clean_up_tokenization_spaces=False)
        return re.sub(f"({_MARK.pattern})|{self._special_in(new)}", r"\1", opened + text)

    def _special_in(self, new: Sequence[int]) -> str:
        """A pattern for the special tokens among these."""
        found = sorted(self._special[token] for token in self._special.keys() & new)
        return "|".join(map(re.escape, found))
