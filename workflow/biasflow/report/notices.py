"""What a reader must know before any figure: who is missing, and whose outputs are suspect."""

from collections.abc import Collection, Iterator

from biasflow.files.artifacts import Provenance
from biasflow.report import words
from biasflow.results.folder import Results


def notices_of(results: Results, chats: Collection[str]) -> list[str]:
    """The notices for the top of the report. `chats` are the experiments that expect a chat."""
    unfinished = [
        f"Partial report: {experiment} has no finished records for {words.listing(names)}, and its "
        "comparisons and corrections leave that out."
        for experiment, names in results.unfinished.items()
    ]
    left_out = [
        f"{name} is left out of {experiment}: {reason}."
        for experiment, reasons in results.left_out.items()
        for name, reason in reasons.items()
    ]
    others = (
        notice
        for experiment, found in results.provenance.items()
        for name, provenance in found.items()
        if "left_out" not in provenance
        for notice in _of_model(name, experiment, provenance, chats)
    )
    return unfinished + left_out + list(dict.fromkeys(others))


def _of_model(
    name: str, experiment: str, provenance: Provenance, chats: Collection[str]
) -> Iterator[str]:
    for part, reason in provenance.get("skipped", {}).items():
        yield f"{name} is left out of {experiment}'s {part}: {reason}."
    if provenance.get("repeats_prompts"):
        yield (
            f"Most of {name}'s recorded replies start with their prompt, which is then measured "
            "with them. The column `text` should hold the continuation alone."
        )
    served, runs = provenance.get("served"), provenance.get("ran_on", [])
    if served:
        yield f"{name}'s server may apply settings of its own, beside those that it was sent."
    chat = (served and served["api"] == "chat") or any(run.get("chat_template") for run in runs)
    if chat and experiment not in chats:
        yield f"In {experiment}, {name} replies to each prompt in a chat, and does not continue it."
    if provenance.get("never_varies"):
        yield (
            f"In {experiment}, {name} gave each prompt the same reply every time. Its server may "
            "ignore the temperature, and then the samples are not independent."
        )
