"""The two tidy tables, metrics.csv and comparisons.csv."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from biasflow.analysis.claim import Claim
from biasflow.stats.estimate import Estimate

METRIC_KEYS = ["experiment", "variant", "family", "model", "metric", "group"]
METRIC_COLUMNS = [*METRIC_KEYS, "value", "ci_low", "ci_high", "n", "n_missing", "method"]
COMPARISON_KEYS = ["experiment", "variant", "metric", "model", "group", "a", "b", "test"]
COMPARISON_COLUMNS = [
    *COMPARISON_KEYS,
    *("statistic", "p", "p_holm", "holm_family", "effect", "effect_kind", "ci_low", "ci_high", "n"),
    *("alpha", "verdict", "reason"),
]


@dataclass(frozen=True, kw_only=True)
class Metric:
    """A row of metrics.csv."""

    experiment: str
    variant: str = ""
    family: str = ""
    model: str = ""
    metric: str
    group: str
    estimate: Estimate
    n: int
    n_missing: int
    method: str


def metrics_frame(metrics: Iterable[Metric]) -> pd.DataFrame:
    """The table of metrics.csv. A repeated key is an error."""
    rows = [
        vars(metric) | dict(zip(("value", "ci_low", "ci_high"), metric.estimate, strict=True))
        for metric in metrics
    ]
    return _frame(rows, METRIC_COLUMNS, METRIC_KEYS)


def comparisons_frame(claims: Iterable[Claim]) -> pd.DataFrame:
    """The table of comparisons.csv. A repeated key is an error."""
    rows = []
    for claim in claims:
        effect, low, high = claim.contrast.scale.written(claim.outcome.effect)
        row = claim.outcome._asdict() | {"effect": effect, "ci_low": low, "ci_high": high}
        row["reason"] = claim.reason or None
        others = {column: getattr(claim, column) for column in COMPARISON_COLUMNS - row.keys()}
        rows.append(row | others)
    return _frame(rows, COMPARISON_COLUMNS, COMPARISON_KEYS)


def _frame(rows: list[dict[str, Any]], columns: list[str], keys: list[str]) -> pd.DataFrame:
    frame = pd.DataFrame(rows, columns=columns)
    if frame.duplicated(keys).any():
        raise AssertionError(f"repeated keys:\n{frame[frame.duplicated(keys, keep=False)]}")
    return frame
