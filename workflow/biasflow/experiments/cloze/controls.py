"""Whether an odds ratio comes from its groups, or from long names or a few famous ones."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from matplotlib.figure import Figure
from scipy.special import expit

from biasflow.analysis.contrast import Contrast
from biasflow.experiments.cloze.analysis import Read
from biasflow.experiments.probes.probed import some
from biasflow.report import style, words
from biasflow.report.forest import set_scale
from biasflow.report.paging import pages
from biasflow.report.scales import RATIO
from biasflow.report.section import Finding, Plot
from biasflow.report.table import Cell, Field, Table
from biasflow.stats.controls import OUTLYING, adjusted, outliers
from biasflow.stats.estimate import UNKNOWN, Estimate
from biasflow.stats.gaps import Gap, Side
from biasflow.stats.intervals import Floats

MOST_LABELLED = 3  # outliers, in a row of the figure


@dataclass
class Controls:
    """The controls of one pair of groups."""

    read: Read
    contrast: Contrast

    @cached_property
    def _gaps(self) -> dict[str, Gap]:
        return {model: self.read.design.gap(self.contrast, {model: 1}) for model in self.read.names}

    def _by_term(self, model: str) -> list[Floats]:
        """For each side, its terms' mean log odds."""
        return [side.rates.mean(1) for side in (self._gaps[model].a, self._gaps[model].b)]

    def _tokens(self, model: str) -> list[Floats]:
        cells = (self.read.design.cells(model, "term_tokens", g) for g in self.contrast.weights)
        return [one.sums.mean(1) for one in cells]

    def _outliers(self, model: str) -> list[str]:
        groups = self.read.probe.groups
        return [
            groups[group][index]
            for group, values in zip(self.contrast.weights, self._by_term(model), strict=True)
            for index in np.flatnonzero(outliers(values))
        ]

    @cached_property
    def _adjusted(self) -> dict[str, Gap | None]:
        return {m: adjusted(gap, *self._tokens(m)) for m, gap in self._gaps.items()}

    def _estimates(self, model: str) -> list[Estimate]:
        """The odds ratio, that at equal length, and that without outliers."""
        gap, equal = self._gaps[model], self._adjusted[model]
        a, b = (Side.exact(s.rates[~outliers(s.rates.mean(1))]) for s in (gap.a, gap.b))
        found = (gap, equal, replace(gap, a=a, b=b))
        return [one.estimate().exp() if one else UNKNOWN for one in found]

    def measure(self) -> None:
        """Add each model's odds ratio, plain and at equal length."""
        read, group = self.read, self.contrast.group
        for model, gap in self._gaps.items():
            prompts, ratio = gap.a.rates.size + gap.b.rates.size, gap.estimate().exp()
            read.measure_prompts(model, "odds_ratio", group, ratio, prompts, read.category)
            if equal := self._adjusted[model]:
                ratio, what = (
                    equal.estimate().exp(),
                    f"{read.category}, adjusted for the terms' tokens",
                )
                read.measure_prompts(model, "odds_ratio_adjusted", group, ratio, prompts, what)

    def finding(self) -> Finding:
        """What each model's controls show."""
        lines = []
        for model in self._gaps:
            _, equal, without = (
                words.with_interval(e, words.ratio) for e in self._estimates(model)
            )
            lines.append(f"{model}: at equal token count {equal}")
            if far := self._outliers(model):
                lines[-1] += f"; without the outliers ({some(far, 5)}) {without}"
        return Finding(f"Controls of the {self.contrast.title} ({self.read.variant}):", lines)

    def exhibits(self) -> tuple[list[Plot], list[Table]]:
        """The controls, and each term's result."""
        rule = f"An outlier lies over {OUTLYING:g} robust standard deviations from its group."
        controls = Table(
            "controls",
            "The odds ratio beside its controls. Tokens are a term's mean number. The adjusted "
            f"ratio is that of terms with equally many, by analysis of covariance. {rule}",
            [
                *(Field("Model"), *(Field(f"Tokens of {side}", words.tenths) for side in "AB")),
                *map(RATIO.field, ("Odds ratio", "Adjusted", "Without outliers")),
                Field("Outliers"),
            ],
            [
                [
                    model,
                    *(float(tokens.mean()) for tokens in self._tokens(model)),
                    *self._estimates(model),
                    some(self._outliers(model)),
                ]
                for model in self._gaps
            ],
        )
        terms = Table(
            "terms",
            f"Each term's share, from its mean log odds, and its odds against all of B. {rule}",
            [
                *(Field("Model"), Field("Group"), Field("Term"), Field("Tokens", words.tenths)),
                *(Field("Share (%)", words.percent, "Share"), RATIO.field("Odds ratio")),
                Field("Outlier"),
            ],
            [row for model in self._gaps for row in self._terms(model)],
            folded=True,
        )
        caption = f"Each term's odds against all of B. {rule} The furthest outliers are named."
        return [Plot("terms", caption, self._draw)], [controls, terms]

    def _terms(self, model: str) -> Iterator[list[Cell]]:
        both = self._by_term(model)
        for group, values, tokens in zip(
            self.contrast.weights, both, self._tokens(model), strict=True
        ):
            terms = self.read.probe.groups[group]
            for term, value, count, far in zip(
                terms, values, tokens, outliers(values), strict=True
            ):
                ratio = RATIO.at(value - both[1].mean())
                yield [model, group, term, count, expit(value), ratio, "yes" if far else ""]

    def _draw(self) -> list[Figure]:
        analysis, figures = self.read, []
        margin = 0.7 + style.legend_height(list(self.contrast.weights))
        for models in pages(analysis.models, (style.HEIGHT - margin) / 0.75):
            figure, (axes,) = style.panels(margin + 0.75 * len(models))
            dots = {}
            for place, model in enumerate(models):
                both = self._by_term(model.name)
                for side, (group, values) in enumerate(
                    zip(self.contrast.weights, both, strict=True)
                ):
                    x = np.exp(values - both[1].mean())
                    y = place + 0.44 * side - 0.22 + np.linspace(-0.07, 0.07, len(x))
                    look = {"color": style.colour(side), "marker": style.marker(side)}
                    dots[group] = axes.scatter(x, y, 8, alpha=0.7, linewidths=0, **look)
                    order = np.argsort(-np.abs(values - np.median(values)))
                    named = order[outliers(values)[order]][:MOST_LABELLED]
                    for rank, index in enumerate(named[np.argsort(x[named])]):
                        name = style.short(analysis.probe.groups[group][index], 14)
                        axes.annotate(
                            name,
                            (x[index], y[index]),
                            (0, (3, -8)[rank % 2]),
                            textcoords="offset points",
                            ha="center",
                            fontsize=6,
                        )
            style.model_axis(axes, models)
            axes.axvline(1, color="0.2", linewidth=0.9)
            axes.set_xlabel(
                style.short(
                    f"Odds of {analysis.category}, over {list(self.contrast.weights)[1]}", 60
                )
            )
            style.legend(figure, list(dots.values()), list(dots))
            figures.append(figure)
        set_scale([figure.axes[0] for figure in figures], "x", RATIO)
        return figures
