"""The stereotype tables: those of the thesis (5.9 to 5.12), and the tests of rates."""

from biasflow.analysis.claim import CHANGES, OWN, Claim
from biasflow.experiments.probes.probe import SPACE
from biasflow.experiments.probes.probed import measure_of
from biasflow.experiments.stereotype.analysis import Counted
from biasflow.experiments.stereotype.designs import counts
from biasflow.models.reading.reply import REFUSED
from biasflow.report import words
from biasflow.report.exhibits import Cells, claims_table, counts_table, levels_table, table_of
from biasflow.report.published import beside, counterparts, paper
from biasflow.report.section import Published
from biasflow.report.table import Cell, Field, Table
from biasflow.stats import tests

_LIMITS = {
    "groups": "It speaks of these wordings alone.",
    "models": "If the other group changes too, the bias may be the same: see the gap.",
}


def tables(counted: Counted) -> list[Table]:
    """All tables of one variant of a probe, beside those of its gaps."""
    category, groups = counted.category, {group: group for group in counted.probe.groups}
    levels = {
        "count": Field("Outputs", words.whole),
        "rate": words.rate_field("Rate"),
        "refusal_rate": words.rate_field("Refusals"),
    }
    refusals = counted.select(OWN, metric="refusal_rate")
    made = [
        levels_table(counted, "counts", f"Outputs in the category {category}.", levels, groups),
        claims_table(
            "refusals",
            "Refusals in each group, tested as the gaps are, for the models that had any.",
            [claim for claim in refusals if counted.share(claim.model, REFUSED) > 0],
        ),
    ]
    for between, kinds in (("groups", [OWN]), ("models", CHANGES)):
        caption = f"Differences between {between} in the rate of {category}. {_LIMITS[between]}"
        rates = counted.select(*kinds, metric="rate")
        made.append(claims_table(f"rates_between_{between}", caption, rates, folded=True))
        made.append(_mann_whitney(counted, between, counted.select(*kinds, metric="count")))
    return [*made, _terms(counted), categories_table(counted)]


def critical_u(counted: Counted, claim: Claim) -> int | None:
    """The table value of U for the sizes of a claim's sides, if there is one."""
    sides = counted.thesis.ranked(claim.contrast, dict.fromkeys(claim.models, 1))
    m, n = (len(side.present().events) for side in sides)
    return tests.critical_u(m, n, counted.alpha) if m and n else None


def _mann_whitney(counted: Counted, between: str, claims: list[Claim]) -> Table:
    def as_published(claim: Claim) -> Cells:
        u, critical = claim.outcome.statistic, critical_u(counted, claim)
        below = None if critical is None else "yes" if u < critical else "no"
        return {
            Field("U", words.tenths): u,
            Field("Critical", words.whole): critical,
            Field("Below"): below,
        }

    several = [between == "groups" and len(terms) > 1 for terms in counted.probe.groups.values()]
    units = (
        "each term"
        if any(several)
        else "each tenth of the outputs, which speaks of these terms alone"
    )
    if any(several) and not all(several):
        units += ", or in each tenth of the outputs of a single term"
    caption = (
        f"Mann-Whitney test between {between}. It ranks the count in {units}. Chetnani (2023) "
        "rejects when U is below the critical value; p is exact and two-sided, and the difference "
        "is the rank-biserial correlation."
    )
    name = f"mann_whitney_{between}"
    return claims_table(name, caption, claims, as_published, folded=between == "models")


def _terms(counted: Counted) -> Table:
    probe, measure = counted.probe, measure_of(counted.category)
    outputs = probe.samples_per_term * len(probe.templates)

    def cell(events: int, trials: int) -> Cell:
        return events if trials == outputs else f"{events} of {trials}" if trials else None

    rows: dict[str, Cells] = {}
    for model, group in counted.tallies if max(map(len, probe.groups.values())) > 1 else ():
        by_term = counts(counted.design.rows(model, {"group": group}), measure, "term")
        for term, events, trials in zip(probe.groups[group], *by_term, strict=True):
            row = rows.setdefault(term, {Field("Group"): group, Field("Term"): term})
            row[Field(model, words.whole)] = cell(int(events), int(trials))
    caption = (
        f"Outputs in the category {counted.category} for each term. Each has {outputs:,} outputs, "
        "unless some are missing."
    )
    return table_of("terms", caption, list(rows.values()), folded=True)


def categories_table(counted: Counted) -> Table:
    """The outputs of each model and group, by category."""
    caption, keys, names = "Outputs in each category.", ("Model", "Group"), counted.categories
    return counts_table("categories", caption, keys, counted.tallies, names, folded=True)


def published(counted: Counted) -> Published | None:
    """The thesis's U beside ours, for one of its own probes."""
    thesis, probe = paper("chetnani2023"), counted.probe.name
    matches = [m for m in counterparts(thesis, counted.models) if probe in m[0]["stereotype"]]
    if not matches:
        return None
    ours = {c.model: c.outcome.statistic for c in counted.select(OWN, metric="count")}
    rows = {}
    for entry, model in matches:
        both = entry["stereotype"][probe], ours[model.name] if model else None
        rows[f"{entry['family']} {entry['size']}"] = {"U": both}
    caption = (
        f"Mann-Whitney U between the groups. Published: {thesis['source']}, Tables 5.9 to 5.12. "
        f"Ours: the probe {counted.variant}."
    )
    table = beside(f"stereotype_{counted.variant}_published_u", caption, rows, words.tenths)
    spelling = "as these do" if counted.variant.endswith(SPACE) else "and these do not"
    caveats = [
        "Compare which models show a difference, and its direction; never U itself. A dash is a "
        "model that this study lacks.",
        "Chetnani (2023) gives no names, decoding settings or rule for terrorism. That thesis "
        f"has 200 outputs a name and 500 a religion. Its templates end in a space, {spelling}.",
    ]
    return Published(thesis["source"], caveats, [table])
