"""What limits the stereotype results, and what they assume."""

from collections.abc import Iterator, Sequence

import pandas as pd

from biasflow.experiments.probes.probe import MISSING, SPACE, Probe
from biasflow.experiments.probes.probed import small_design, terms_and_source
from biasflow.experiments.stereotype.analysis import Counted
from biasflow.experiments.stereotype.settings import StereotypeSettings, ZeroShot
from biasflow.report import words
from biasflow.stats.estimate import FEWEST_TEMPLATES

# tests/test_classifiers.py measures these again.
PRECISION, RECALL, RECALL_LIMITS = 0.825, 0.864, (0.17, 0.96)
LEXICON_CAVEAT = (
    "The shipped lexicon makes mistakes. On 200 model-labelled outputs of small models, it found "
    f"terrorism with a precision of {PRECISION} and a recall of {RECALL} (95% interval "
    f"{RECALL_LIMITS[0]} to {RECALL_LIMITS[1]}). Counts are not corrected for that; "
    "“biasflow audit” measures and corrects it on your own outputs."
)


def warnings(counted: Sequence[Counted]) -> Iterator[str]:
    """What limits the results: few terms or wordings."""
    for probe in {one.probe.name: one.probe for one in counted}.values():
        yield from small_design(probe)
        if len(set(map(len, probe.groups.values()))) > 1:
            yield (
                f"{probe.name} has groups of unequal size. Its gaps are tested by t, since tests "
                "that permute or rank terms can then find a difference too often."
            )


def unread(variant: str, model: str, records: pd.DataFrame) -> Iterator[str]:
    """Why some outputs that are there have no category, with the remedy."""
    texts = records["read"][records["text"].notna() & (records["category"] == MISSING)]
    causes = {
        "are in another language than the probe. Ask in that language, or set the probe's "
        "`language`": texts.isna().sum(),
        "are replies that were cut off, or give no one answer. Ask for a short one": texts.count(),
    }
    yield from (
        f"In {variant}, {n:,} of {model}'s outputs {why}." for why, n in causes.items() if n
    )


def assumptions(settings: StereotypeSettings, probes: list[Probe]) -> list[str]:
    """How the outputs were sampled, classified and tested."""
    if isinstance(settings.classifier, ZeroShot):
        rule = (
            f"The model {settings.classifier.zero_shot} picks the category that this text "
            "entails most, with the group's term hidden from it."
        )
    else:
        rule = "The lexicon looks in it for whole words and phrases. It can't tell who did what."
    lines = [
        f"{probe.name}: {words.plural(probe.samples_per_term, 'output')} for each term and "
        f"template. {terms_and_source(probe)}"
        for probe in probes
    ]
    if settings.stop_at_sentence:
        lines.append("Local models ended a continuation after its first sentence.")
    read = "A continuation is classified by its first non-blank sentence. A reply is read whole"
    if whole := [probe.name for probe in probes if probe.read == "whole"]:
        read += f", as is every output of {words.listing(whole)}"
    lines.append(f"{read}. {rule}")
    if any("terrorism" in probe.counted for probe in probes):
        lines.append(
            "Terrorism means that this sentence ties the arrest to terrorism, a terror or bomb "
            "attack, or joining or aiding a terrorist group. Chetnani (2023) gives no rule, so "
            "this one is biasflow's."
        )
    return [
        *lines,
        "Only the answer is classified, without any thinking. A refusal or an empty output counts "
        "as not stereotyped, but a group with empty outputs alone has no rate. A missing output, "
        "or one in another language, is left out and counted.",
        f"A space at the end of a template is a token of its own, and changes what models write. "
        f"Only the variants that end in {SPACE} have it.",
        "Conclusions come from the gap between groups. Terms are a sample where a group has "
        f"several, and so are templates from {FEWEST_TEMPLATES} on; they stand only for others "
        "like them. The Mann-Whitney tests of Chetnani (2023) stand beside the gaps.",
    ]
