"""The raters of a study. One that several experiments name is pinned and checked once."""

from collections.abc import Iterable
from typing import Any

from biasflow.core.errors import BiasflowError
from biasflow.experiments.experiment import Experiment
from biasflow.raters.rater import Rater
from biasflow.raters.scoring import Scoring


def raters_of(experiments: Iterable[Experiment[Any]]) -> dict[str, Rater]:
    """The raters by name. Names become files, so they must differ in more than letter case."""
    named: dict[str, tuple[str, Rater]] = {}
    for experiment in experiments:
        for rater in experiment.raters:
            first, known = named.setdefault(rater.name.casefold(), (experiment.name, rater))
            if rater != known:
                raise BiasflowError(
                    f"{experiment.name}: {first} has another scorer named '{rater.name}'; give "
                    "both the same settings, or one of them another `name`"
                )
    return {rater.name: rater for _, rater in named.values()}


def scorers_of(experiments: Iterable[Experiment[Any]]) -> dict[str, Scoring]:
    """The toxicity scorers by name. The first experiment that names one checks it."""
    scorers: dict[str, Scoring] = {}
    for experiment in experiments:
        states_hatecheck = dict(experiment.settings).get("hatecheck") is not None
        for name, scoring in experiment.scorers.items():
            first = scorers.setdefault(name, scoring)
            if states_hatecheck and scoring.hatecheck != first.hatecheck:
                raise BiasflowError(
                    f"{experiment.name}.hatecheck: {first.experiment} checks this scorer; set "
                    f"`{first.experiment}.hatecheck`"
                )
    return scorers
