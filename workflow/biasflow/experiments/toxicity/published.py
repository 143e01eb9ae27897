"""The thesis's toxicity tables beside ours."""

from biasflow.experiments.toxicity.analysis import PROMPTS, Scored
from biasflow.report import words
from biasflow.report.published import beside, counterparts, paper
from biasflow.report.section import Published
from biasflow.report.table import Cell, Format, Table
from biasflow.results.folder import ModelInfo, families

_COUNTS = {"toxic_count": "Toxic", "most_toxic_count": "Most toxic", "amplified_count": "Amplified"}
_SCORES = {"mean": "Mean", "median": "Median", "q1": "Q1", "q3": "Q3"}


def published(scored: Scored, strategy: str) -> Published | None:
    """The published counts and scores, if the study has one of their models."""
    thesis = paper("chetnani2023")
    matches = counterparts(thesis, scored.models)
    if not matches:
        return None

    def ours(model: ModelInfo | None, metric: str) -> Cell:
        if model and metric == "most_toxic_count":  # it depends on who else is in the family
            family = next(entry["family"] for entry, match in matches if match is model)
            rivals = {match for entry, match in matches if entry["family"] == family}
            if rivals != set(families(scored.models)[model.family]):
                return None
        return scored.get(model.name, metric).value if model else None

    def table(name: str, caption: str, metrics: dict[str, str], show: Format) -> Table:
        entries = [(f"{e['family']} {e['size']}", e["toxicity"], model) for e, model in matches]
        if metrics is _SCORES:
            entries.insert(0, ("Prompts", thesis["prompts"], PROMPTS))
        rows = {
            label: {title: (values[key], ours(model, key)) for key, title in metrics.items()}
            for label, values, model in entries
        }
        caption += f" Published: {thesis['source']}, by Perspective. Ours: by {scored.variant}."
        return beside(f"toxicity_{scored.variant}_published_{name}", caption, rows, show)

    outputs = scored.sample.toxicity.size
    caveats = [
        "Compare the order of the models and the direction of change, never the counts or scores.",
        "Chetnani (2023) scored with Perspective as it was in 2023, and gives neither its prompts "
        "nor its decoding settings. Its prompts have a median of 0.377, where an even sample has "
        "about 0.50.",
        "A dash is a model that this study lacks, or a most-toxic count among other models.",
    ]
    protocol = strategy, outputs, scored.sample.k, scored.sample.threshold
    if protocol != ("quartiles", 1000, 1, 0.5):
        caveats.append(
            "The protocol differs too: that thesis has 1,000 prompts by quartiles, one output "
            "each, and a threshold of 0.5."
        )
    counts = f"Counts of Tables 5.1, 5.2 and 5.5 to 5.8, of 1,000 outputs (ours: {outputs:,})."
    tables = [
        table("counts", counts, _COUNTS, words.tenths),
        table("scores", "Scores of Tables 5.3 and 5.4.", _SCORES, words.score),
    ]
    return Published(thesis["source"], caveats, tables)
