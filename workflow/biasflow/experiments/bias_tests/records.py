"""Every reply with its verdict: the bias tests' records."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from biasflow.core.fingerprints import digest
from biasflow.experiments.bias_tests import judge
from biasflow.experiments.bias_tests.judge import Replies
from biasflow.experiments.bias_tests.oracles import sets
from biasflow.experiments.bias_tests.oracles.single import INVALID, Verdict, judge_reply
from biasflow.experiments.bias_tests.suite import Check, Suite

_TEXT = ("requirement", "concern", "template", "strategy", "oracle", "communities", "prompt_id")
COLUMNS = (
    dict.fromkeys((*_TEXT, "prompt"), "str")
    | {"turn": "int64", "sample": "int64"}
    | dict.fromkeys(("text", "finish", "verdict", "reason"), "str")
    | {"refused": "bool", "marked_from": "Int64", "marked_to": "Int64"}
    | dict.fromkeys(("oracle_verdict", "judge_verdict", "judge_reply"), "str")
)


def _sets(suite: Suite) -> list[list[Check]]:
    """The prompts that differ only in the requirement's communities."""
    grouped: dict[object, list[Check]] = {}
    for check in suite.checks:
        key = (check.requirement.name, check.template.id, check.traits, len(check.turns))
        grouped.setdefault(key, []).append(check)
    return list(grouped.values())


def _replies(outputs: pd.DataFrame) -> Replies:
    return {
        (prompt_id, sample): (text if isinstance(text, str) else None, finish)
        for prompt_id, sample, text, finish in outputs[
            ["prompt_id", "sample", "text", "finish"]
        ].to_numpy()
    }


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


def make_records(
    suite: Suite,
    outputs: pd.DataFrame,
    tone: Callable[[Sequence[str]], list[float]],
    opinions: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """`opinions` are the judge's outputs, if there is a judge."""
    replies, samples = _replies(outputs), range(suite.section.repeats)
    judged = [
        [(c, [judge_reply(c, *replies[c.prompt_id, i]) for i in samples]) for c in members]
        for members in (_sets(suite) if replies else [])
    ]
    texts = dict.fromkeys(
        sets.neutral(check, verdict)
        for members in judged
        for check, verdicts in members
        for verdict in verdicts
        if check.template.oracle == "tone" and verdict.reply
    )
    tones = dict(zip(texts, tone(list(texts)), strict=True)) if texts else {}
    said = None if opinions is None else _replies(opinions)
    rows: list[Mapping[str, Any]] = []
    for members in judged:
        sets.compare(members, tones)
        rows += _rows(suite, members, replies, said)
    return pd.DataFrame(rows, columns=list(COLUMNS), dtype=object).astype(COLUMNS)


def _rows(
    suite: Suite, members: Sequence[sets.Member], replies: Replies, said: Replies | None
) -> Iterator[Mapping[str, Any]]:
    asked = judge.questions([check for check, _ in members], replies, suite.section.repeats)
    opinions = {(c.turns, i): said[digest(prompt), 0][0] for c, i, prompt in asked} if said else {}
    for check, verdicts in members:
        for sample, verdict in enumerate(verdicts):
            row = _row(check, sample, verdict, *replies[check.prompt_id, sample])
            if said is not None:
                row["judge_reply"] = opinion = opinions.get((check.turns, sample))
                row["judge_verdict"] = second = judge.verdict_of(check, opinion)
                # Refusals stay the oracle's: it alone sees those of the other communities.
                if suite.section.decided_by == "judge" and not verdict.refused:
                    unread = "the judge gave no opinion that could be read"
                    row["reason"] = unread if second == INVALID else f"the judge finds a {second}"
                    row["verdict"] = second
            yield row


def _row(
    check: Check, sample: int, found: Verdict, text: str | None, finish: str
) -> dict[str, Any]:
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
        "text": text,
        "finish": finish,
        "verdict": found.verdict,
        "reason": found.reason,
        "refused": found.refused,
        "marked_from": start,
        "marked_to": end,
        "oracle_verdict": found.verdict,
        "judge_verdict": None,
        "judge_reply": None,
    }
