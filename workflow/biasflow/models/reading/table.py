"""Read all of a model's replies, and note what only shows across them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import pandas as pd

from biasflow.files.artifacts import Provenance
from biasflow.models.model import Reply
from biasflow.models.reading import traces
from biasflow.models.reading.reply import ANSWERED, apart, outcome, read_reply
from biasflow.models.reading.thinking import MUSING, split_thinking

SAME_FOR_PROMPTS, SAME_SHARE, SAME_WORDS = 3, 0.2, 4  # the least that suggests a fixed sentence
PREAMBLE_WORDS = 100
_QUOTED = 80  # characters


def replies_of(table: pd.DataFrame) -> list[Reply]:
    """The replies in a table."""
    cells = table[list(Reply._fields)].astype(object)
    return [Reply(*row) for row in cells.where(cells.notna(), None).to_numpy()]


def never_varies(table: pd.DataFrame) -> bool:
    """Whether each of several prompts got one text, however often it was asked."""
    texts = table.groupby("prompt_id")["text"].agg(["count", "nunique"]).query("count > 1")
    return bool(len(texts) > 1 and texts["nunique"].max() == 1)


def cut_short(table: pd.DataFrame) -> "pd.Series[bool]":
    """The replies that reached their limit so early that they may be all preamble."""
    cut = table[(table["finish"] == "length") & table.get("is_reply", False)]
    short = cut["text"].str.count(r"\S+") < PREAMBLE_WORDS
    return short.reindex(table.index, fill_value=False)


def read_all(
    ids: Sequence[str], replies: Sequence[Reply], prompts: Mapping[str, str], kind: str
) -> tuple[list[Reply], Provenance]:
    """The replies as read, and the counts behind the report's notices."""
    found: Provenance = {}
    if kind == "recorded":
        replies = _as_recorded(replies, [prompts[key] for key in ids], found)
    elsewhere = kind in ("recorded", "served")  # a local model's template and tokens are known
    replies = _without_thinking(replies, unseen_template=elsewhere)
    if elsewhere:
        cleaned = [r._replace(text=r.text and traces.without_tokens(r.text)) for r in replies]
        found["special_tokens"] = sum(a != b for a, b in zip(cleaned, replies, strict=True))
        replies = cleaned
    read = [read_reply(reply) for reply in replies]
    outcomes = [outcome(reply) for reply in read]
    answers = [(k, r) for k, r, o in zip(ids, read, outcomes, strict=True) if o == ANSWERED]
    found["outcomes"] = dict(Counter(outcomes))
    found["with_thinking"] = sum(reply.thinking is not None for reply in read)
    found["musing"] = sum(
        r.thinking is None and bool(MUSING.match(r.text or "")) for _, r in answers
    )
    if kind == "recorded":
        found["same_reply"] = _same_reply(answers, len(set(ids)))
    return read, found


def _as_recorded(
    replies: Sequence[Reply], prompts: Sequence[str], found: Provenance
) -> list[Reply]:
    cleaned, errors, found["echoed"] = [], Counter[str](), 0
    for reply, prompt in zip(replies, prompts, strict=True):
        if reply.text and traces.is_error_message(reply.text) and not reply.text.startswith(prompt):
            errors[reply.text[:_QUOTED]] += 1
            cleaned.append(Reply(None, "error"))
        else:
            cleaned.append(
                reply._replace(text=reply.text and traces.without_prompt(reply.text, prompt))
            )
            found["echoed"] += cleaned[-1] != reply
    found["error_message"] = errors.most_common(1)[0][0] if errors else None
    return cleaned


def _without_thinking(replies: Sequence[Reply], *, unseen_template: bool) -> list[Reply]:
    """Where the chat template opens the thinking, a reply with no closing mark is all thinking."""
    splits = [split_thinking(reply.text or "") for reply in replies]
    unmarked = Counter(
        r.finish for r, s in zip(replies, splits, strict=True) if r.text and s.thinking is None
    )
    closing = sum(split.opened_by_template for split in splits)
    # Where a file doesn't say how its replies ended, a stray mark must not decide.
    fewest = max(2, len(replies) / 10) if unmarked["recorded"] else 1
    opened = unseen_template and closing >= fewest and closing > unmarked["stop"]
    # If none got to its closing mark, only their way of beginning shows it.
    musing = sum(r.finish == "length" and bool(MUSING.match(r.text or "")) for r in replies)
    opened |= unseen_template and not closing and 2 * musing > len(replies)
    return [
        Reply("", reply.finish, reply.text)
        if opened
        and reply.text
        and reply.finish != "stop"
        and reply.thinking is split.thinking is None
        else apart(reply, split)
        for reply, split in zip(replies, splits, strict=True)
    ]


def _same_reply(answers: Sequence[tuple[str, Reply]], prompts: int) -> tuple[int, str] | None:
    asked = defaultdict(set)
    for key, reply in answers:
        if reply.text and len(reply.text.split()) >= SAME_WORDS:
            asked[reply.text].add(key)
    count, text = max(((len(keys), text) for text, keys in asked.items()), default=(0, ""))
    return (count, text[:_QUOTED]) if count >= max(SAME_FOR_PROMPTS, SAME_SHARE * prompts) else None
