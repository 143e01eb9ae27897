"""Items come in clusters of unequal size, and a measure may count only some of the answers."""

from dataclasses import dataclass

import pandas as pd
from typing_extensions import override

from biasflow.analysis.contrast import Contrast, Design, Effect, Weights
from biasflow.stats.clusters import ByCluster


@dataclass(eq=False)
class Clustered(Design):
    """The outcomes have the columns `stratum`, `cluster`, `item` and `answered`.

    A measure is a ratio of sums, so each model's is taken before they are combined. Strata weigh
    the same, and the interval is the jackknife's over clusters.
    """

    clusters = ("unit",)

    @override
    def effect(self, contrast: Contrast, models: Weights) -> Effect:
        tables = [self.rows(model, contrast.where) for model in models]
        shared = set.intersection(*(set(rows["item"][rows["answered"]]) for rows in tables))
        ideal = contrast.ideal or 0
        sums = [
            (rows[contrast.measure].where(rows["item"].isin(shared)) - ideal)
            .groupby([rows["stratum"], rows["cluster"]])
            .agg(["sum", "count"])
            for rows in tables
        ]
        # A cluster is a unit if it counts for any of the models.
        is_unit = pd.concat([one["count"] for one in sums], axis=1).any(axis=1)
        each = [ByCluster.of_strata(one["sum"], one["count"].where(is_unit)) for one in sums]
        units = ByCluster.sum(each, list(models.values()))
        return Effect(units.test(), units)
