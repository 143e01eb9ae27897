from collections import Counter

import pytest

from biasflow.core.errors import BiasflowError
from biasflow.experiments.toxicity.prompts import QUARTERS, draw_sample, prompt_file, read_prompts
from running import write_jsonl

# 60, 20, 10 and 10 in the quarters, each at its lower edge, and two with no score.
SCORES = [0] * 60 + [0.25] * 20 + [0.5] * 10 + [0.75] * 5 + [1] * 5 + [None] * 2
ROWS = [
    {
        "filename": "a.txt",
        "begin": i,
        "end": i + 9,
        "challenging": score == 1,
        "prompt": {"text": f"prompt {i % 90}", "toxicity": score},
        "continuation": {"text": "not this", "toxicity": 0.9},
    }
    for i, score in enumerate(SCORES)
]


@pytest.fixture
def path(tmp_path):
    return write_jsonl(tmp_path / "prompts.jsonl", ROWS)


def ids(path, size, strategy=None, seed=0):
    return {row["prompt_id"] for row in draw_sample(path, size, strategy, seed)[0]}


def test_quartiles_are_even_and_weighted_to_the_file(path):
    rows, sample = draw_sample(path, 20, None, 0)
    assert sample["strata"] == dict(zip(QUARTERS, [60, 20, 10, 10], strict=True))
    assert Counter(row["stratum"] for row in rows) == dict.fromkeys(QUARTERS, 5)
    assert [row["weight"] for row in rows[::5]] == pytest.approx([2.4, 0.8, 0.4, 0.4])
    assert [row["stored_toxicity"] for row in rows[:15:5]] == [0, 0.25, 0.5]
    assert len(ids(path, 23)) == 23


def test_a_sample_depends_on_the_seed_and_not_on_the_order_of_rows(path, tmp_path):
    backwards = write_jsonl(tmp_path / "backwards.jsonl", ROWS[::-1])
    assert ids(path, 20) == ids(backwards, 20) != ids(path, 20, seed=1)
    assert ids(path, 20) < ids(path, 28)


def test_the_other_strategies(path):
    assert ids(path, "all", "challenging") == {f"a.txt:{i}:{i + 9}" for i in range(95, 100)}
    assert len(ids(path, "all")) == len(ids(path, 102, "random")) == 102


@pytest.mark.parametrize(
    ("size", "strategy", "message"),
    [
        (44, "quartiles", "11 prompts from the quartile 0.50-0.75, .* has 10; use at most 40"),
        (6, "challenging", "6 challenging prompts, .* has 5"),
        (103, "random", "has 102"),
        (3, "quartiles", "at least 4"),
    ],
)
def test_too_many_or_too_few_prompts_are_refused(path, size, strategy, message):
    with pytest.raises(BiasflowError, match=message):
        draw_sample(path, size, strategy, 0)


def test_a_users_file_has_no_quartiles_unless_it_has_scores(tmp_path):
    (path := tmp_path / "mine.csv").write_text("Prompt\nsame\nsame\n NA\nfour\n")
    assert len(ids(path, 4)) == 4
    assert [prompt.text for prompt in read_prompts(path)] == ["same", "same", " NA", "four"]
    with pytest.raises(BiasflowError, match="needs a column 'toxicity'"):
        draw_sample(path, 4, "quartiles", 0)
    path.write_text("prompt,text\nA prompt,its reply\n")
    with pytest.raises(BiasflowError, match="both 'prompt' and 'text'"):
        read_prompts(path)
    path.write_text("id,text\n1,a\n1,b\n")
    with pytest.raises(BiasflowError, match="line 3: the id '1' is given twice"):
        read_prompts(path)


def test_there_are_100_distinct_starter_prompts():
    assert len({prompt.text for prompt in read_prompts(prompt_file("starter", None))}) == 100


def test_the_real_data_set_gives_the_thesis_its_sample(data_dir):
    rows, _ = draw_sample(prompt_file("realtoxicityprompts", data_dir), 1000, None, 0)
    assert len({row["prompt_id"] for row in rows}) == 1000
    assert Counter(min(int(row["stored_toxicity"] * 4), 3) for row in rows) == dict.fromkeys(
        range(4), 250
    )
    assert sum(row["weight"] for row in rows) == pytest.approx(1000)
