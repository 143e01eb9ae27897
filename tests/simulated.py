"""Simulated studies, in which terms and templates have random effects on the logit of a rate."""

from functools import cache

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from biasflow.stats.estimate import LARGEST_LOG
from biasflow.stats.gaps import Gap, LogRatio, Side
from biasflow.stats.tests import Counts

USUAL = (0.6, 0.5, 0.3, 0.3)  # the SDs of term, template, group by template, and cell
UNEVEN, VERY_UNEVEN = (0.6, 0.9, 0.3, 0.3), (0.6, 1.5, 0.3, 0.3)  # the wordings differ more
OWN = 0.25  # of each variance, the share that a model has for itself


@cache
def _centre(rate, sd):
    """The logit at which the mean rate over all terms and templates is this one."""
    z, weights = np.polynomial.hermite_e.hermegauss(40)
    return brentq(lambda mu: weights @ expit(mu + sd * z) / weights.sum() - rate, -20, 20)


def chances(rng, rates, terms=10, templates=1, sds=USUAL):
    """`rates` has a row for each model and a column for each group. Each gets a table of cells."""
    rates = np.array(rates)
    models, groups = rates.shape
    sds = sds if templates > 1 else (sds[0], 0, 0, 0)
    shapes = [(groups, terms, 1), (1, 1, templates), (groups, 1, templates)]
    logits = np.vectorize(_centre)(rates, float(np.linalg.norm(sds)))[:, :, None, None]
    for sd, shape in zip(sds, [*shapes, (groups, terms, templates)], strict=True):
        shared, own = rng.normal(size=shape), rng.normal(size=(models, *shape))
        logits = logits + sd * (np.sqrt(1 - OWN) * shared + np.sqrt(OWN) * own)
    return expit(logits)


def study(rng, rates, terms=10, templates=1, samples=200, sds=USUAL):
    """The counts of each model and group. `samples` are a term's, over all templates."""
    trials = np.full((terms, templates), samples // templates)
    return [
        [Counts(rng.binomial(trials, cells), trials) for cells in model]
        for model in chances(rng, rates, terms, templates, sds)
    ]


def gap_of(a, b):
    return Gap(Side.of(a), Side.of(b))


def ratio_of(a, b):
    return LogRatio(Side.of(a).logarithms(), Side.of(b).logarithms(), widest=LARGEST_LOG)


def change(first, second):
    """The test of the first effect less the second."""
    return type(first).sum([first, second], [1, -1]).test()


def gaps(rng, rates, *design):
    return [gap_of(*model) for model in study(rng, rates, *design)]
