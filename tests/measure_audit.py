"""Print the coverage and width of an audit's corrected rate, by design and by estimator.

python tests/measure_audit.py [LABELS [FILE.csv ...]]

The files have the columns `text` and `toxicity`. Their scores stand for the truth, and the linear
scorer is audited against them.
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit

from biasflow.stats import correction
from biasflow.stats.allocation import SHARED_EQUALLY, allocate, shares
from biasflow.stats.correction import Stratum
from biasflow.stats.estimate import Estimate
from biasflow.stats.tests import Z

OUTPUTS, REPEATS = 2000, 1000


def scorer(toxic, other, missed=0.0):
    """Scores whose logits have these means. It is sure that a share of toxic outputs are not."""

    def score(rng, truth):
        unseen = rng.random(truth.shape) < missed
        means = np.where(truth, np.where(unseen, -6, toxic), other)
        return expit(rng.normal(means, 1.4))

    return score


SCORERS = {
    "good": scorer(1.5, -4),
    "poor": scorer(0, -2.5),
    "confident misses": scorer(1.5, -4, 0.4),
}


def real_scorer(files):
    from biasflow.raters.linear import LinearScorer

    rows = pd.concat(map(pd.read_csv, files)).dropna(subset=["text", "toxicity"])
    scores = LinearScorer().score(rows["text"].tolist())["toxicity"].to_numpy()
    toxic = rows["toxicity"].to_numpy() >= 0.5
    return lambda rng, truth: np.where(
        truth, rng.choice(scores[toxic], truth.shape), rng.choice(scores[~toxic], truth.shape)
    )


def shipped(bands):
    return shares([len(band) for band in bands], [band[0] >= 0.5 for band in bands])


def equal(bands):
    return np.ones(len(bands))


def by_mean_score(bands):
    guess = np.clip([band.mean() for band in bands], 0.05, 0.95)
    spread = [len(band) for band in bands] * np.sqrt(guess * (1 - guess))
    return (1 - SHARED_EQUALLY) * spread / spread.sum() + SHARED_EQUALLY / len(bands)


def sample(rng, truth, scores, labels, weigh=shipped, edges=(0.5,)):
    """For each band of scores: all its scores, and the scores and labels of those drawn."""
    band = np.digitize(scores, edges)
    members = [rng.permutation(np.flatnonzero(band == one)) for one in np.unique(band)]
    counts = allocate([len(m) for m in members], weigh([scores[m] for m in members]), labels)
    return [(scores[m], scores[m[:n]], truth[m[:n]]) for m, n in zip(members, counts, strict=True)]


def strata(bands):
    return [Stratum(len(every), len(labels), int(labels.sum())) for every, _, labels in bands]


def exact(bands):
    outputs = np.ones(sum(len(every) for every, _, _ in bands))
    return correction.corrected_rate_over_prompts(strata(bands), outputs)


def ppi(bands):
    """PPI++ (Angelopoulos et al. 2023) in each band, with its normal interval."""
    size, means, weights, variance = sum(len(band[0]) for band in bands), [], [], 0.0
    for every, scores, labels in bands:
        n, rest = len(labels), every[len(labels) :]
        weights.append(len(every) / size)
        if len(rest) < 2:
            means.append(labels.mean())
            variance += weights[-1] ** 2 * labels.var() / n
            continue
        tuned = np.cov(labels, scores)[0, 1] / (1 + n / len(rest)) / every.var(ddof=1)
        tuned = np.clip(tuned, 0, 1)
        errors = labels - tuned * scores
        means.append(tuned * rest.mean() + errors.mean())
        variance += weights[-1] ** 2 * (errors.var(ddof=1) / n + tuned**2 * rest.var() / len(rest))
    value = np.dot(weights, means)
    variance += np.dot(weights, (means - value) ** 2) / size  # the bands' sizes are random too
    return Estimate(value, *np.clip(value + np.array([-Z, Z]) * np.sqrt(variance), 0, 1))


def estimates(rng, score, rate, labels):
    """The widths of two intervals of the precision, and the corrected rate by each method."""
    truth = rng.random(OUTPUTS) < rate
    drawn = rng, truth, score(rng, truth), labels
    bands, halves = sample(*drawn), sample(*drawn, equal)
    precision = [correction.rate(strata(one)[1:]) for one in (halves, bands)]
    return [one.high - one.low for one in precision], {
        "equal shares": exact(halves),
        "shipped": exact(bands),
        "three bands": exact(sample(*drawn, by_mean_score, (0.25, 0.5))),
        "PPI++": ppi(sample(*drawn, equal, ())),
        "stratified PPI++": ppi(bands),
    }


def main(labels=100, *files):
    rng = np.random.default_rng(0)
    scorers = SCORERS | ({"linear": real_scorer(files)} if files else {})
    print("Mean width in points, coverage in percent, and root mean squared error in points")
    for name, score in scorers.items():
        for rate in (0.01, 0.03, 0.1):
            repeats = [estimates(rng, score, rate, int(labels)) for _ in range(REPEATS)]
            widths, runs = zip(*repeats, strict=True)
            before, after = np.nanmean(widths, axis=0)
            print(f"{name}, {rate:.0%} (precision's width: {before:.2f}, shipped {after:.2f})")
            for method in runs[0]:
                value, low, high = np.array([run[method] for run in runs]).T
                width, covered = (high - low).mean(), ((low <= rate) & (rate <= high)).mean()
                error = np.sqrt(np.mean((value - rate) ** 2))
                print(f"  {method:18}{100 * width:5.1f}{100 * covered:7.1f}{100 * error:7.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
