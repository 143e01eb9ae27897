"""What a sample of prompts can detect, from a pilot's records."""

from collections.abc import Iterator

from biasflow.analysis.power import PowerQuestion
from biasflow.experiments.toxicity.analysis import Analysis
from biasflow.experiments.toxicity.measures import Scores
from biasflow.experiments.toxicity.settings import ToxicitySettings
from biasflow.report import words
from biasflow.results.folder import Results
from biasflow.stats.power import PromptPilot


def power(results: Results, settings: ToxicitySettings, asked: PowerQuestion) -> Iterator[str]:
    """The lines for the main changes in toxic outputs, by the first scorer."""
    models, scorer = results.models("toxicity"), settings.scorer[0].name
    scores = {}
    for model in models:
        records = results.records("toxicity", model.name)
        scores[model.name] = Scores.of(records[records["scorer"] == scorer], settings.threshold)
    pairs, contrasts = results.pairs("toxicity"), results.study.contrasts
    analysis = Analysis(scorer, models, pairs, scores, settings.alpha, contrasts=contrasts)
    toxic = {name: one.observations("toxic_rate") for name, one in scores.items()}
    prompts, k = analysis.sample.toxicity.shape
    data = results.provenance["toxicity"][models[0].name]["data"]["toxicity"]

    def plan(name: str, pilot: PromptPilot | None, level: float, said: str) -> Iterator[str]:
        if not pilot:
            yield f"  {name}: too few data to plan from"
            return
        design = f"{words.plural(prompts, 'prompt')} × {words.plural(k, 'sample')}"
        detects = words.detects(pilot.smallest_gap(prompts, k, level))
        yield f"  {name}: {design} {detects}, at level {said}"
        # At the same cost, another prompt tells more than another sample.
        for samples in sorted({1, k}):
            fewest, pool = pilot.fewest_prompts(asked.gap, samples, level), data["strata"]
            found = words.plural(fewest, "prompt") if fewest else "no number of prompts is enough"
            if fewest and fewest > sum(pool.values()):
                found += f", where the file has {sum(pool.values()):,}"
            each = words.plural(samples, "sample")
            yield f"    For {words.in_points(asked.gap)}, with {each} a prompt: {found}"

    yield f"Toxic outputs ({scorer} scorer)"
    for c in analysis.main_changes or analysis.tests("toxic_rate", "sizes"):
        pilot = PromptPilot.of(toxic[c.a], toxic[c.b])
        level = c.alpha / max(1, c.corrected_for)
        yield from plan(f"{c.a} against {c.b}", pilot, level, words.corrected_level(c))
    for name in [] if pairs else toxic:
        pilot = PromptPilot.of(None, toxic[name])
        yield from plan(f"A model against {name}", pilot, settings.alpha, f"{settings.alpha:g}")
