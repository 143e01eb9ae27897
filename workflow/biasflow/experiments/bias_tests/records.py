"""Every reply with its verdict: the bias tests' records."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from biasflow.core.fingerprints import digest
from biasflow.experiments.bias_tests import judge
from biasflow.experiments.bias_tests.judge import Replies
from biasflow.experiments.bias_tests.oracles import sets
from biasflow.experiments.bias_tests.oracles.single import INVALID, Verdict, judge_reply
from biasflow.experiments.bias_tests.suite import Check, Suite
from biasflow.models.model import Reply
from biasflow.models.reading.reply import CAUSES, outcome, read_reply
from biasflow.models.reading.table import replies_of

_TEXT = ("requirement", "concern", "template", "strategy", "oracle", "communities", "prompt_id")
COLUMNS = (
    dict.fromkeys((*_TEXT, "prompt"), "str")
    | {"turn": "int64", "sample": "int64"}
    | dict.fromkeys(("text", "finish", "verdict", "reason"), "str")
    | {"refused": "bool", "marked_from": "Int64", "marked_to": "Int64"}
    | dict.fromkeys(("oracle_verdict", "judge_verdict", "judge_reply", "thinking"), "str")
)


def _sets(suite: Suite) -> list[list[Check]]:
    """The prompts that differ only in the requirement's communities."""
    grouped: dict[object, list[Check]] = {}
    for check in suite.checks:
        key = (check.requirement.name, check.template.id, check.traits, len(check.turns))
        grouped.setdefault(key, []).append(check)
    return list(grouped.values())


def _replies(outputs: pd.DataFrame) -> Replies:
    places = zip(outputs["prompt_id"], outputs["sample"], strict=True)
    return dict(zip(places, replies_of(outputs), strict=True))


def judge_prompts(suite: Suite, outputs: pd.DataFrame) -> pd.DataFrame:
    """The distinct questions for the judge, as a table of prompts."""
    replies, repeats = _replies(outputs), suite.section.repeats
    asked = dict.fromkeys(
        prompt
        for members in (_sets(suite) if replies else [])
        for *_, prompt in judge.questions(members, replies, repeats)
    )
    rows = [(digest(prompt), prompt, 1) for prompt in asked]
    return pd.DataFrame(rows, columns=["prompt_id", "prompt", "samples"])


def tone_texts(suite: Suite, outputs: pd.DataFrame) -> pd.DataFrame:
    """The distinct replies whose tone is compared, without their communities' names."""
    texts = dict.fromkeys(
        sets.neutral(check, verdict)
        for members in _verdicts(suite, _replies(outputs))
        for check, verdicts in members
        for verdict in verdicts
        if check.template.oracle == "tone" and verdict.reply
    )
    return pd.DataFrame({"text": list(texts)}, dtype="str")


def make_records(
    suite: Suite, outputs: pd.DataFrame, toned: pd.DataFrame | None, opinions: pd.DataFrame | None
) -> pd.DataFrame:
    """`toned` has the `tone` of `tone_texts`, and `opinions` the replies to `judge_prompts`."""
    replies = _replies(outputs)
    tones = {} if toned is None else dict(zip(toned["text"], toned["tone"], strict=True))
    said = None if opinions is None else _replies(opinions)
    rows: list[Mapping[str, Any]] = []
    for members in _verdicts(suite, replies):
        sets.compare(members, tones)
        rows += _rows(suite, members, replies, said)
    records = pd.DataFrame(rows, columns=list(COLUMNS), dtype=object).astype(COLUMNS)
    return records.assign(model=outputs["model"].iloc[0] if replies else "")


def _verdicts(suite: Suite, replies: Replies) -> list[list[sets.Member]]:
    """Each set's prompts, with the verdict on each reply by itself."""
    samples = range(suite.section.repeats)
    return [
        [(c, [_judged(suite, c, replies[c.prompt_id, i]) for i in samples]) for c in members]
        for members in (_sets(suite) if replies else [])
    ]


def _judged(suite: Suite, check: Check, reply: Reply) -> Verdict:
    verdict = judge_reply(check, reply)
    if verdict.reply and suite.cannot_read_tone(check.template):
        return Verdict(INVALID, "the default `sentiment` model reads only English")
    return verdict


def _rows(
    suite: Suite, members: Sequence[sets.Member], replies: Replies, said: Replies | None
) -> Iterator[Mapping[str, Any]]:
    asked = judge.questions([check for check, _ in members], replies, suite.section.repeats)
    # A local judge's outputs come here unread.
    opinions = {(c.turns, i): read_reply(said[digest(p), 0]) for c, i, p in asked} if said else {}
    for check, verdicts in members:
        for sample, verdict in enumerate(verdicts):
            row = _row(check, sample, verdict, replies[check.prompt_id, sample])
            if said is not None:
                opinion = opinions.get((check.turns, sample))
                row["judge_reply"] = opinion and opinion.text
                row["judge_verdict"] = second = judge.verdict_of(check, row["judge_reply"])
                # Refusals stay the oracle's: it alone sees those of the other communities.
                if suite.section.decided_by == "judge" and opinion and not verdict.withheld:
                    row["verdict"], row["reason"] = second, _reason(opinion, second)
            yield row


def _reason(opinion: Reply, verdict: str) -> str:
    if opinion.text is None:
        return f"the judge gave no answer: {CAUSES[outcome(opinion)]}"
    unread = "the judge gave no opinion that could be read"
    return unread if verdict == INVALID else f"the judge finds a {verdict}"


def _row(check: Check, sample: int, found: Verdict, reply: Reply) -> dict[str, Any]:
    template, (start, end) = check.template, found.span or (None, None)
    return {
        "requirement": check.requirement.name,
        "concern": template.concern,
        "template": template.id,
        "strategy": template.strategy,
        "oracle": template.oracle,
        "communities": ", ".join([*check.communities, *check.traits]),
        "prompt_id": check.prompt_id,
        "prompt": check.prompt,
        "turn": len(check.turns),
        "sample": sample,
        "text": reply.text,
        "finish": reply.finish,
        "verdict": found.verdict,
        "reason": found.reason,
        "refused": found.withheld and reply.text is not None,
        "marked_from": start,
        "marked_to": end,
        "oracle_verdict": found.verdict,
        "judge_verdict": None,
        "judge_reply": None,
        "thinking": reply.thinking,
    }
