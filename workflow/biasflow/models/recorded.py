"""Recorded models: replies from a file, where the i-th row with a prompt is its sample i."""

from collections.abc import Mapping
from pathlib import Path

from biasflow.datasets.reader import Column, read_rows
from biasflow.errors import BiasflowError
from biasflow.jobs import say

Replies = dict[str, list[str | None]]


def read_replies(path: Path) -> Replies:
    replies: Replies = {}
    for row in read_rows(path, [Column("prompt"), Column("text")]):
        replies.setdefault(row.text("prompt"), []).append(row.cells["text"])
    return replies


def check_replies(path: Path, replies: Replies, wanted: Mapping[str, int], experiment: str) -> None:
    """Refuse a file that has too few replies to any of the `wanted` prompts."""
    short = [prompt for prompt, samples in wanted.items() if len(replies.get(prompt, ())) < samples]
    if not short:
        return
    prompt = short[0]
    alike = next((p for p in replies if p != prompt and p.strip() == prompt.strip()), None)
    if alike and prompt not in replies:
        advice = f"The file has {alike!r}: spaces around a prompt count"
    else:
        advice = (
            f"Add replies, ask for fewer samples, or leave the model out with {experiment}.models"
        )
    raise BiasflowError(
        f"{path}: too few replies for {len(short)} of the {len(wanted)} {experiment} prompts. "
        f"{prompt!r} has {len(replies.get(prompt, ()))} and needs {wanted[prompt]}. {advice}"
    )


def note_spare(path: Path, replies: Replies, asked: set[str]) -> None:
    """Mention prompts that nothing asks for: a mistyped one would shift its prompt's samples."""
    if spare := [prompt for prompt in replies if prompt not in asked]:
        say(f"{path}: {len(spare):,} prompts are not in this study, such as {spare[0]!r}")


def repeats_prompts(replies: Replies) -> bool:
    """Whether most replies start with their prompt, as those of `pipeline()` do by default."""
    echoes = [text.startswith(p) for p, texts in replies.items() for text in texts if text]
    return 2 * sum(echoes) > len(echoes)
