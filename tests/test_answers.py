"""The answers that any section gets, and the limits of the page's size."""

from dataclasses import replace
from math import inf, log, nan

import pytest

from biasflow.report import answers, effects, outputs, page
from biasflow.report.scales import POINTS, RATIO
from biasflow.report.section import Claim, Excerpt, Finding, Part, Plot, Section
from biasflow.report.summary import summary_text
from biasflow.results.layout import DETAIL
from biasflow.results.manifest import manifest
from biasflow.analysis.tables import Comparison, Metric, with_holm
from biasflow.stats.estimate import UNKNOWN, Estimate, Outcome
from biasflow.study.load import open_results
from test_format import STORED


def comparison(value, p, reach=0.01, **fields):
    outcome = Outcome("t", 0, p, Estimate(value, value - reach, value + reach), 10)
    key = {"experiment": "new", "metric": "score", "kind": "groups", "a": "A", "b": "B"}
    return Comparison(outcome=outcome, **key | {"effect_kind": "rate_difference"} | fields)


def claiming(tests, alpha=0.05, margin=None, title="New"):
    tests = with_holm(tests, alpha, margin)
    claims = [Claim(f"The score: {c.model or f'{c.a} against {c.b}'}", c, None) for c in tests]
    return Section(title, comparisons=tests, claims=claims)


def said(section, contrasts=()):
    return [(one.question, one.verdict) for _, one in answers.answers_of([section], contrasts)]


def test_claims_are_counted_by_their_verdict_and_their_direction():
    found = {"a": (0.2, 1e-4), "b": (-0.2, 1e-4), "c": (0.2, 0.03), "d": (0, 1), "e": (nan, nan)}
    section = claiming([comparison(*v, model=m) for m, v in found.items()], margin=0.02)
    ((question, verdict),) = said(section)
    assert question == "The score: is it different from zero?"
    assert verdict == (
        "A higher in 1 of 5 models (a); B higher in 1; equivalent within 2 points in 1; "
        "undecided in 1; too few data to test in 1"
    )
    assert answers.in_words(section.comparisons[2]) == (
        "undecided after Holm's correction for 4 tests; +20.0 points [+19.0, +21.0], Holm p 0.0600"
    )


def test_a_contrast_within_a_family_comes_first_and_a_slope_is_no_contrast():
    own = comparison(0.1, 0.001, model="big")
    change = comparison(-0.1, 0.001, kind="sizes", a="big", b="small")
    slope = comparison(0.1, 0.5, kind="slope", a="big", b="small")
    sections = [claiming([own], title="One"), claiming([own, slope, change], 0.01, title="Two")]
    (section, first), *rest = answers.answers_of(sections, [("big", "small")])
    assert (section.title, first.verdict) == ("Two", "big against small: small higher")
    assert not any(one.is_contrast for _, one in rest)
    assert "alpha 0.05 (One) and 0.01 (Two)" in answers.alphas(sections)


def test_a_section_without_claims_is_answered_from_its_tests_or_its_findings():
    ideal = {"kind": "ideal", "a": "all", "b": "50", "effect_kind": "points"}
    tests = [comparison(8, 0.001, model="m", **ideal), comparison(-8, 0.001, model="n", **ideal)]
    tests.append(comparison(16, 0.001, 2, kind="contrasts", a="m", b="n", effect_kind="points"))
    section = Section("Old", comparisons=with_holm(tests, 0.05))
    assert said(section)[0][1] == "above 50 in 1 of 2 models (m); below 50 in 1"
    text = summary_text([section], [], [("m", "n")])
    assert "  m against n: m higher; +16.00 points [+14.00, +18.00]" in text
    assert not effects.panels(answers.answers_of([section], [("m", "n")]))  # these are no shares
    ranks = Section("Ranks", findings=[Finding("They disagree. In order:", ["m, n"])])
    assert said(ranks) == [("What was found?", "They disagree")]


def test_an_audit_that_overturns_a_claim_is_answered_too():
    section = claiming([comparison(0.2, 0.001, model="m")])
    section.comparisons += with_holm([comparison(0, 1, model="m", metric="rate_corrected")], 0.05)
    assert said(section)[1] == (
        "Does the rate differ between A and B, after the audit's correction?",
        "m: undecided",
    )


def test_the_short_summary_of_a_quick_start_fits_a_screen_and_keeps_every_doubt():
    tests = [
        comparison(0.1, 0.001, variant=f"probe {probe}", model=f"m{model}")
        for probe in range(9)
        for model in range(3)
    ]
    section = claiming(tests)
    key = {"experiment": "new", "metric": "score", "group": "all", "method": ""}
    section.metrics = [Metric(model="m1", estimate=UNKNOWN, n=15, n_missing=5, **key)]
    refused = replace(section.metrics[0], metric="refusal_rate", estimate=Estimate.point(0.4))
    section.metrics.append(refused)
    section.comparisons += with_holm([replace(tests[0], metric="refusal_rate")], 0.05)
    section.headlines = ["A line", "  Warning: few outputs fit."]
    short, _, detail = summary_text([section], [f"Partial{DETAIL}"], []).partition(DETAIL)
    assert len(short.splitlines()) <= 30
    assert short.count("A higher in 3 of 3 models") == 9
    for doubt in (
        "Partial",
        "up to 25.0%",
        "40.0% of a group of replies are refusals",
        "m0 refuses A and B unequally",
        "few outputs fit.",
    ):
        assert doubt in short
    assert detail == "A line\n  Warning: few outputs fit.\n"


def test_a_bar_lies_where_the_axis_says():
    axis = effects.Axis.of(POINTS, [comparison(0.1, 1, 0.1)])
    places = {axis.label(tick): axis.at(tick) for tick in axis.ticks}
    assert [axis.at(x) for x in (0, 0.1, 0.2)] == [places[label] for label in ("0", "10", "20")]
    assert (places["0"], places["10"], places["20"]) == ("4.00%", "50.00%", "96.00%")
    axis = effects.Axis.of(RATIO, [comparison(log(4), 1, inf), comparison(-log(2), 1, 0)])
    assert [axis.label(tick) for tick in axis.ticks] == ["0.5", "1", "2", "4"]
    assert (axis.at(log(4)), axis.at(inf)) == ("96.00%", "100.00%")


@pytest.mark.parametrize("text", ["<" * 2000, "名" * 2000, ""])
def test_no_outputs_or_pictures_take_the_page_to_10_mb(tmp_path, text):
    count = 2000 if text else 30_000
    excerpts = [Excerpt(f"model {i * 40 // count}", "label", text, text) for i in range(count)]
    plots = [Plot(f"figure {i}", "A figure.", list) for i in range(8)]
    for plot in plots:
        (tmp_path / f"{plot.name}.png").write_bytes(bytes(1_000_000))
    section = Section("A", excerpts=excerpts, excerpt_rule="All.", parts=[Part("B", plots, [])])
    html = page.render_page([section], [], manifest(open_results(STORED)), tmp_path)
    assert len(html.encode()) < outputs.ROOM + page.PICTURES_ROOM < 10**7
    assert f"it holds only {html.count('<li data-model')} of those {count}." in html
    assert all(f'data-model="model {i}"' in html for i in range(40))
    assert html.count('src="figures/figure%20') == html.count("is loaded from") == 5
