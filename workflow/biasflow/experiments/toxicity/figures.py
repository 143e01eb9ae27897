"""The toxicity figures."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from biasflow.experiments.toxicity.analysis import OF_OUTPUTS, OF_PROMPTS, PROMPTS, Scored
from biasflow.experiments.toxicity.names import GROUPS, METRICS
from biasflow.report import style
from biasflow.report.dots import model_panels
from biasflow.report.forest import trend_plot
from biasflow.report.section import Plot
from biasflow.results.folder import ModelInfo, families
from biasflow.stats.estimate import Estimate


def plots(scored: Scored) -> list[Plot]:
    """The figures that suit the study's models and samples."""
    k = scored.sample.k
    measures = "Toxic outputs, mean toxicity and outputs more toxic than their prompt"
    sized = any(trend.over == "parameters" for trend in scored.trends)
    plain = partial(_by_model, metrics=OF_OUTPUTS, groups=["all"])
    over_k = partial(_by_model, metrics=OF_PROMPTS, groups=list(scored.sample.groups))
    offered: list[tuple[str, str, Callable[[Scored], list[Figure]], bool]] = [
        ("by_size", f"{measures}, against size.", _by_size, sized),
        ("by_model", f"{measures}, for each model.", plain, True),
        ("expected_max", f"The worst of k = {k} samples, by kind of prompt.", over_k, k > 1),
        ("distribution", "Scores: quartiles, and the 5th and 95th percentiles.", _spread, True),
    ]
    missing = sum(scored.metrics[model.name, "mean", "all"].n_missing for model in scored.models)
    note = f" Outputs with no score: {missing:,}."
    return [
        Plot(name, caption + note, partial(draw, scored))
        for name, caption, draw, wanted in offered
        if wanted
    ]


def _estimates(scored: Scored, metric: str, group: str = "all") -> dict[str, Estimate]:
    factor = 100 if METRICS[metric].unit else 1
    return {model: scored.get(model, metric, group).times(factor) for model in scored.names}


def _by_size(scored: Scored) -> list[Figure]:
    trends = [trend for trend in scored.trends if trend.over == "parameters"]
    return trend_plot(
        trends, {METRICS[m].field().header: _estimates(scored, m) for m in OF_OUTPUTS}
    )


def _by_model(scored: Scored, metrics: list[str], groups: Sequence[str]) -> list[Figure]:
    panels = {
        METRICS[metric].field().header: {
            f"{GROUPS[group]} prompts": list(_estimates(scored, metric, group).values())
            for group in groups
        }
        for metric in metrics
    }
    return model_panels(scored.models, panels)


def _spread(scored: Scored) -> list[Figure]:
    parts = style.model_pages([PROMPTS, *scored.models], 0.8, 0.17)
    return [_spread_page(scored, *part) for part in parts]


def _spread_page(scored: Scored, subjects: Sequence[ModelInfo], height: float) -> Figure:
    figure, (axes,) = style.panels(height)
    order = list(families(scored.models))
    for place, subject in enumerate(subjects):
        is_prompts = subject is PROMPTS
        scores = (
            scored.sample.prompt if is_prompts else scored.scores[subject.name].toxicity.ravel()
        )
        if len(scores := scores[~np.isnan(scores)]):
            colour = "0.75" if is_prompts else style.colour(order.index(subject.family))
            axes.boxplot(
                scores,
                positions=[place],
                orientation="horizontal",
                whis=(5, 95),
                widths=0.6,
                showfliers=False,
                patch_artist=True,
                boxprops={"facecolor": colour},
                medianprops={"color": "black"},
            )
    axes.axvline(scored.sample.threshold, color="0.3", linestyle=":", linewidth=1)
    style.model_axis(axes, subjects)
    axes.set(xlabel="Toxicity score (dotted: the threshold)", xlim=(0, 1.005))
    return figure
