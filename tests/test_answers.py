"""The answers that any section gets, and the limits of the page's size."""

from dataclasses import replace
from math import inf, log, nan

import pytest

from biasflow.analysis.claim import SLOPE, with_holm
from biasflow.analysis.scales import PERCENT
from biasflow.analysis.trends import Trend
from biasflow.report import answers, effects, outputs, page
from biasflow.report.findings import in_words
from biasflow.report.scales import POINTS, RATIO
from biasflow.report.section import Excerpt, Finding, Part, Plot, Section
from biasflow.report.summary import summary_text
from biasflow.results.layout import DETAIL
from biasflow.results.manifest import manifest
from biasflow.stats.estimate import UNKNOWN, Estimate, Outcome
from biasflow.study.load import open_results
from claimed import GAP_OF_A, claim, section_with
from test_format import STORED


def comparison(value, p, reach=0.01, models=("m",), **fields):
    outcome = Outcome("t", 0, p, Estimate(value, value - reach, value + reach), 10)
    return claim(outcome, *models, **fields)


def claiming(tests, alpha=0.05, margin=None, title="New"):
    return section_with(with_holm(tests, alpha, margin), title)


def said(section):
    return [(one.question, one.verdict) for _, one in answers.answers_of([section])]


def test_claims_are_counted_by_their_verdict_and_their_direction():
    found = {"a": (0.2, 1e-4), "b": (-0.2, 1e-4), "c": (0.2, 0.03), "d": (0, 1), "e": (nan, nan)}
    section = claiming([comparison(*v, models=[m]) for m, v in found.items()], margin=0.02)
    ((question, verdict),) = said(section)
    assert question == GAP_OF_A.question
    assert verdict.split("; ") == [
        "A higher in 1 of 5 models (a)",
        "B higher in 1",
        "equivalent within 2 points in 1",
        "undecided in 1",
        "too few data to test in 1",
    ]
    for part in ("undecided", "for 4 tests", "+20.0 points [+19.0, +21.0]", "0.0600"):
        assert part in in_words(section.claims[2])


def test_a_contrast_within_a_family_comes_first_and_a_slope_is_no_contrast():
    own = comparison(0.1, 0.001, models=["big"])
    change = comparison(-0.1, 0.001, models=["big", "small"], declared=True)
    trend = Trend("family", "parameters", [])
    slope = comparison(0.1, 0.5, models=["small", "big"], kind=SLOPE, trend=trend)
    sections = [claiming([own], title="One"), claiming([own, slope, change], 0.01, title="Two")]
    (section, first), *rest = answers.answers_of(sections)
    assert (section.title, first.verdict) == ("Two", "big against small: small higher")
    assert [one.is_contrast for _, one in rest] == [False] * 3
    assert "0.05 (One) and 0.01 (Two)" in answers.alphas(sections)


def test_a_score_is_answered_against_its_ideal():
    score = replace(GAP_OF_A, scale=PERCENT, ideal=0.5, sides=("all", "50"))
    tests = [
        comparison(0.08, 0.001, models=["m"], contrast=score),
        comparison(-0.08, 0.001, models=["n"], contrast=score),
        comparison(0.16, 0.001, 0.02, ["m", "n"], contrast=score, declared=True),
    ]
    section = claiming(tests)
    assert said(section)[1][1] == "above 50 in 1 of 2 models (m); below 50 in 1"
    assert "m against n: m higher; +16.0 points [+14.0, +18.0]" in summary_text([section], [])


def test_the_short_summary_of_a_quick_start_fits_a_screen_and_keeps_every_doubt():
    tests = [
        comparison(0.1, 0.001, variant=f"probe {probe}", models=[f"m{model}"])
        for probe in range(9)
        for model in range(3)
    ]
    section = claiming([replace(tests[0], reason="m0 refuses A and B unequally."), *tests[1:]])
    section.analyses[0].measure("m1", "score", "all", UNKNOWN, 15, 20, "")
    section.analyses[0].measure("m1", "refusal_rate", "all", Estimate.point(0.4), 15, 20, "")
    section.findings.append(Finding("A finding.", ["Its detail"]))
    section.doubts.append("Few outputs fit.")
    short, _, detail = summary_text([section], [f"Partial{DETAIL}"]).partition(DETAIL)
    assert len(short.splitlines()) <= 30
    assert short.count("A higher in 3 of 3 models") == 9
    for doubt in ("Partial", "25.0%", "40.0%", "m0 refuses A and B unequally", "Few outputs fit."):
        assert doubt in short
    assert detail.split() == ["New", "A", "finding.", "Its", "detail"]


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
