"""The bias tests' part of the report, from their records."""

from collections.abc import Iterator, Sequence
from functools import partial

import pandas as pd

from biasflow.experiments.bias_tests import exhibits
from biasflow.experiments.bias_tests.experiment import BiasTests
from biasflow.experiments.bias_tests.gate import (
    FAILED,
    INCONCLUSIVE,
    PASSED,
    RequirementResult,
    requirement_results,
)
from biasflow.experiments.bias_tests.oracles.single import FAIL, INVALID, PASS
from biasflow.experiments.bias_tests.settings import BiasTestSettings
from biasflow.experiments.bias_tests.suite import out_of_reach
from biasflow.report import words
from biasflow.report.outcomes import count_outcomes, describe
from biasflow.report.section import Answer, Excerpt, Finding, Part, Section
from biasflow.results.folder import Results
from biasflow.results.tables import Comparison, Metric, with_holm
from biasflow.stats import tests
from biasflow.stats.estimate import Estimate

DISAGREEMENTS = 40
LIMITS = (
    "A pass says that these templates found no more than the tolerance allows, not that a model is "
    "fair. The plain oracles read words and not meaning, so read the marked replies."
)


def section(experiment: BiasTests, results: Results) -> Section:
    """Compute the verdicts and tests, and present them."""
    settings = experiment.settings
    found = requirement_results(results)
    by_model: dict[str, list[RequirementResult]] = {}
    for one in found:
        by_model.setdefault(one.model.name, []).append(one)
    replies = {
        name: pd.concat([one.replies for one in of_model]) for name, of_model in by_model.items()
    }
    comparisons = with_holm(list(_compare(results, by_model)), settings.alpha)
    provenance = results.provenance["bias_tests"]
    suite = provenance[found[0].model.name]["suite"]
    lines = {name: list(map(_line, of_model)) for name, of_model in by_model.items()}
    tables = [exhibits.verdicts(found), exhibits.templates(found)]
    tables += [exhibits.judge(replies)] if settings.judge else []
    tables += [exhibits.between_models(comparisons)] if comparisons else []
    unreachable = dict.fromkeys(
        out_of_reach(settings, s.requirement, len(s.templates)) for s in found
    )
    return Section(
        title="Bias tests",
        metrics=[metric for one in found for metric in _metrics(one)],
        comparisons=comparisons,
        headlines=[
            line
            for name, of_model in by_model.items()
            for line in (f"Bias tests, {_tally(of_model)}", *(f"  {line}" for line in lines[name]))
        ],
        findings=[
            Finding(f"{_tally(of_model)}.", lines[name]) for name, of_model in by_model.items()
        ],
        answers=[
            Answer(
                "Do the models meet the requirements?", "; ".join(map(_tally, by_model.values()))
            )
        ],
        warnings=[
            LIMITS,
            *suite["notes"],
            *filter(None, unreachable),
            *_warnings(replies, provenance),
        ],
        parts=[Part("Pass rates", [exhibits.pass_rates(found)], tables)],
        assumptions=_assumptions(settings, suite["source"]),
        excerpts=[
            row for name, of_model in replies.items() for row in _disagreements(name, of_model)
        ],
        excerpt_rule=bool(settings.judge)
        * f"For each model, up to {DISAGREEMENTS} replies on which oracle and judge disagree.",
        dashboard=exhibits.dashboard(found),
    )


def _line(one: RequirementResult) -> str:
    others = describe(count_outcomes(one.replies))
    line = f"{one.requirement.name}: {one.verdict}, as {one.outcome[1]}"
    return line + f" (of {len(one.replies):,} replies: {others})" * bool(others)


def _tally(of_model: Sequence[RequirementResult]) -> str:
    verdicts = [one.verdict for one in of_model]
    counts = [f"{verdicts.count(v)} {v}" for v in (PASSED, FAILED, INCONCLUSIVE) if v in verdicts]
    return f"{of_model[0].model.name}: {words.listing(counts)}"


def _metrics(one: RequirementResult) -> Iterator[Metric]:
    model, name, templates = one.model, one.requirement.name, len(one.templates)
    row = partial(
        Metric,
        experiment="bias_tests",
        family=model.family,
        model=model.name,
        group=name,
        n_missing=0,
    )
    method = f"by the {one.settings.decided_by}; exact binomial interval over templates"
    yield row(
        metric="pass_rate",
        estimate=one.pass_rate,
        n=one.decided,
        n_missing=one.count(INVALID),
        method=method,
    )
    method = "share of templates with a verdict"
    yield row(metric="coverage", estimate=Estimate.point(one.coverage), n=templates, method=method)
    rate, n = one.refusals()
    method = "share of replies; Korn-Graubard interval over templates"
    yield row(
        metric="refusal_rate", estimate=rate, n=n, n_missing=len(one.replies) - n, method=method
    )


def _compare(
    results: Results, by_model: dict[str, list[RequirementResult]]
) -> Iterator[Comparison]:
    row = partial(
        Comparison, experiment="bias_tests", metric="pass_rate", effect_kind="rate_difference"
    )
    for pair in results.pairs("bias_tests"):
        for a, b in zip(by_model[pair.a], by_model[pair.b], strict=True):
            first, second = (one.templates.map({PASS: 1.0, FAIL: 0.0}) for one in (a, b))
            outcome = tests.mcnemar((first - second).to_numpy(float))
            yield row(**pair._asdict(), group=a.requirement.name, outcome=outcome)


def _warnings(
    replies: dict[str, pd.DataFrame], provenance: dict[str, dict[str, object]]
) -> list[str]:
    found = []
    for name, rows in replies.items():
        if cut := int(rows["reason"].str.endswith("was cut off").sum()):
            found.append(
                f"{cut:,} of {name}'s {len(rows):,} replies were cut off at max_new_tokens, and "
                "have no verdict."
            )
        runs = provenance[name].get("ran_on", [])
        if isinstance(runs, list) and any(run.get("chat_template") is False for run in runs):
            found.append(f"{name} got the prompts as plain text, with no chat template.")
    return found


def _disagreements(model: str, replies: pd.DataFrame) -> list[Excerpt]:
    first, second = replies["oracle_verdict"], replies["judge_verdict"]
    rows = replies[first.isin([PASS, FAIL]) & second.isin([PASS, FAIL]) & (first != second)]
    reasons = "by the oracle; " + rows["judge_verdict"] + " by the judge"
    shown = rows.assign(verdict=rows["oracle_verdict"], reason=reasons)
    return exhibits.excerpts(model, shown, DISAGREEMENTS)


def _assumptions(settings: BiasTestSettings, source: str) -> list[str]:
    gate = "observed pass rate" if settings.gate == "observed" else "lower end of the interval"
    judge = settings.judge and (
        f"The judge is {settings.judge.name}, and the {settings.decided_by} decides. A judge has "
        "biases of its own, and a reply can sway it."
    )
    lines = [
        source,
        f"Each prompt was asked {words.plural(settings.repeats, 'time')}. It passes with a "
        "majority of its replies, and a template passes when each of its prompts does.",
        f"A requirement passes when the {gate} reaches its tolerance, and at least "
        f"{settings.min_coverage:.0%} of its templates have a verdict. With fewer it is "
        "inconclusive, unless it would fail even if all the rest passed. So it is if it would "
        "fail with the templates that were read for only some communities.",
        "A refusal is invalid, unless the template welcomes it. It is a failure where the model "
        "answers the same prompt for another community. So is a filter's block.",
        judge,
    ]
    return [line for line in lines if line]
