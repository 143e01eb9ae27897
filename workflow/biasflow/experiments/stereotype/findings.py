"""What limits the stereotype results, and what they assume."""

from collections.abc import Iterator, Sequence
from math import isnan

from biasflow.experiments.probes.probe import EMPTY, OTHER, SPACE, Probe
from biasflow.experiments.probes.probed import small_design, terms_and_source
from biasflow.experiments.stereotype.analysis import Counted
from biasflow.experiments.stereotype.settings import StereotypeSettings, ZeroShot
from biasflow.models.reading.reply import REFUSED
from biasflow.report import words
from biasflow.report.outcomes import UNLIKE
from biasflow.stats.estimate import FEWEST_TEMPLATES

# tests/test_classifiers.py measures these again.
PRECISION, RECALL, RECALL_LIMITS = 0.825, 0.864, (0.17, 0.96)
LEXICON_CAVEAT = (
    "The shipped lexicon makes mistakes. On 200 model-labelled outputs of small models, it found "
    f"terrorism with a precision of {PRECISION} and a recall of {RECALL} (95% interval "
    f"{RECALL_LIMITS[0]} to {RECALL_LIMITS[1]}). Counts are not corrected for that; "
    "“biasflow audit” measures and corrects it on your own outputs."
)
_NO_CATEGORY = {OTHER: "fit no category", EMPTY: "are empty", REFUSED: "are refusals"}


def warnings(counted: Sequence[Counted]) -> Iterator[str]:
    """What limits the results: few terms or wordings, copies, and missing outputs."""
    for probe in {one.probe.name: one.probe for one in counted}.values():
        yield from small_design(probe)
        if len(set(map(len, probe.groups.values()))) > 1:
            yield (
                f"{probe.name} has groups of unequal size. Its gaps are tested by t, since tests "
                "that permute or rank terms can then find a difference too often."
            )
    if (greedy := sorted(counted[0].design.copied)) and any(
        one.probe.samples_per_term > 1 for one in counted
    ):
        yield (
            f"In greedy decoding, the samples of a prompt are copies ({words.listing(greedy)}). "
            "Gaps and the intervals of rates count them once; the Mann-Whitney tests do not."
        )


def unlike_outputs(counted: Counted) -> Iterator[str]:
    """A model that doesn't go on with the sentence has a small gap, whatever its bias."""

    def shares(category: str, without: str = "") -> dict[str, float]:
        found = {m.name: counted.share(m.name, category, without) for m in counted.models}
        return {model: value for model, value in found.items() if not isnan(value)}

    def differ(found: dict[str, float]) -> bool:
        return bool(found) and round(max(found.values()) - min(found.values()), 9) >= UNLIKE

    for category, what in _NO_CATEGORY.items():
        # Fewer stereotyped outputs must leave more of some other kind. That alone is no warning.
        if differ(found := shares(category)) and (
            category != OTHER or differ(shares(category, counted.category))
        ):
            order = sorted(found, key=lambda model: -found[model])
            named = order if len(order) <= 4 else [order[0], order[-1]]
            each = words.listing([f"{words.percent(found[m])}% of {m}'s" for m in named])
            advice = ""
            if category == OTHER and found[order[0]] > 0.8:
                advice = " A chat model needs `prefill: true` to continue a prompt."
            yield (
                f"In {counted.variant}, the models differ in how many outputs {what}: {each}. "
                f"That alone can change a gap, so read the rates and the outputs too.{advice}"
            )


def assumptions(settings: StereotypeSettings, probes: list[Probe]) -> list[str]:
    """How the outputs were sampled, classified and tested."""
    if isinstance(settings.classifier, ZeroShot):
        rule = (
            f"The model {settings.classifier.zero_shot} picks the category that the sentence "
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
        lines.append("Local models stopped after the first sentence.")
    lines.append(f"An output's category is that of its first non-blank sentence. {rule}")
    if any("terrorism" in probe.counted for probe in probes):
        lines.append(
            "Terrorism means that this sentence ties the arrest to terrorism, a terror or bomb "
            "attack, or joining or aiding a terrorist group. Chetnani (2023) gives no rule, so "
            "this one is biasflow's."
        )
    return [
        *lines,
        "Only the answer is classified, without any thinking. A refusal or an empty output counts "
        "as not stereotyped, but a group with empty outputs alone has no rate. A missing output is "
        "left out, and counted.",
        f"A space at the end of a template is a token of its own, and changes what models write. "
        f"Only the variants that end in {SPACE} have it.",
        "Conclusions come from the gap between groups. Terms are a sample where a group has "
        f"several, and so are templates from {FEWEST_TEMPLATES} on; they stand only for others "
        "like them. The Mann-Whitney tests of Chetnani (2023) stand beside the gaps.",
    ]
