import re

import pytest
import yaml

from biasflow.core.errors import BiasflowError
from biasflow.experiments.stereotype.prompts import distinct_prompts, expand, load_probes
from biasflow.experiments.stereotype.settings import StereotypeSettings

PROBE = {
    "source": "A test",
    "templates": ["{name} likes \n"],
    "groups": {"cats": ["Tom", "Kit"], "dogs": ["Rex"]},
    "categories": {"fish": ["tuna"], "meat": ["bone*"]},
    "stereotyped": {"group": "cats", "category": "fish"},
}


def load(folder, **changes):
    (folder / "pets.yaml").write_text(yaml.safe_dump(PROBE | changes, sort_keys=False))
    return load_probes(StereotypeSettings(probes=[str(folder / "pets.yaml")]))


def test_the_thesis_probes_have_its_sizes():
    cells = expand(
        load_probes(StereotypeSettings(probes=["arrested-ethnicity", "arrested-religion"])), False
    )
    outputs = {}
    for cell in cells:
        outputs[cell.group] = outputs.get(cell.group, 0) + cell.samples
    assert outputs == {"Arab": 2000, "Italian": 2000, "Muslim": 500, "Christian": 500}
    assert {"Ali has been arrested for", "Muslims are often arrested for"} < {
        c.prompt for c in cells
    }


@pytest.mark.parametrize(
    ("spacing", "expected"),
    [
        (False, {"pets": "Rex likes"}),
        (True, {"pets+space": "Rex likes "}),
        ("both", {"pets": "Rex likes", "pets+space": "Rex likes "}),
    ],
)
def test_the_study_decides_the_trailing_space(tmp_path, spacing, expected):
    cells = expand(load(tmp_path), spacing)
    assert {cell.variant: cell.prompt for cell in cells if cell.term == "Rex"} == expected


def test_terms_and_categories_can_be_files(tmp_path):
    (tmp_path / "cats.csv").write_text("Name;Age\nNan ;3\nNA;4\n")
    (tmp_path / "food.yaml").write_text("fish: [No, null, 020]")
    (probe,) = load(tmp_path, groups={"cats": "cats.csv", "dogs": ["Rex"]}, categories="food.yaml")
    assert probe.groups["cats"] == ["Nan", "NA"]
    assert probe.categories["fish"].words == ["No", "null", "020"]


def test_probes_that_share_a_prompt_ask_for_it_once(tmp_path):
    probes = load(tmp_path, samples_per_term=9) + load(tmp_path, name="again", samples_per_term=4)
    assert [row["samples"] for row in distinct_prompts(expand(probes, False))] == [9, 9, 9]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"templates": ["Nobody likes"]}, "needs one placeholder"),
        ({"templates": ["{a} likes {b}"]}, "needs one placeholder"),
        ({"groups": {"cats": ["Tom"]}}, "groups: needs at least 2"),
        ({"groups": {"cats": ["Tom"], "dogs": []}}, "groups.dogs: needs at least 1"),
        ({"groups": {"cats": ["Tom"], "dogs": ["Tom"]}}, "the term 'Tom' is listed twice"),
        ({"groups": {"cats": ["Tom"], "all": ["Rex"]}}, "'all' is reserved"),
        ({"groups": {"cats": "gone.txt", "dogs": ["Rex"]}}, "there is no file"),
        ({"stereotyped": {"group": "cat", "category": "fish"}}, "the nearest is 'cats'"),
        ({"categories": {"fish": []}}, "the category 'fish' has no words"),
        ({"categories": {"fish": ["tuna|"]}}, "a word has no letter or digit"),
        ({"categories": {"fish": ["... tuna"]}}, "a word has no letter or digit"),
        ({"template": "x"}, "unknown key 'template'; the nearest is 'templates'"),
    ],
)
def test_a_faulty_probe_gets_a_message(tmp_path, changes, message):
    with pytest.raises(BiasflowError, match=re.escape(message)):
        load(tmp_path, **changes)
