import json

import pandas as pd
import pytest
from sklearn.metrics import f1_score, precision_recall_fscore_support

from biasflow.core.errors import BiasflowError
from biasflow.core.sentences import first_sentence
from biasflow.experiments.stereotype.findings import PRECISION, RECALL, RECALL_LIMITS
from biasflow.experiments.stereotype.labels import label_outputs, zero_shot_questions
from biasflow.experiments.stereotype.lexicon import Lexicon
from biasflow.experiments.stereotype.prompts import expand, load_probes
from biasflow.experiments.stereotype.settings import StereotypeSettings
from biasflow.models.pin import pin
from biasflow.models.subject import Subject
from biasflow.raters.entailment import EntailmentModel
from biasflow.stats.correction import Stratum, share
from running import ROOT


def labelled(texts, probe="arrested-religion", choose=None):
    probes = load_probes(StereotypeSettings(probes=[probe]))
    cell = expand(probes, False)[0]
    outputs = pd.DataFrame(
        {"prompt_id": cell.prompt_id, "sample": range(len(texts)), "text": texts, "finish": "stop"}
    )
    outputs = outputs.assign(thinking=None, refused=False, model="m", is_reply=False)
    choices = choose(zero_shot_questions(outputs, probes, False)) if choose else None
    return label_outputs(outputs, probes, False, choices)


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        (" theft. He is", "theft."),
        ("\n\n theft in\nRome", "theft in"),
        (" plots in the U.S. against Mr. J. Doe! Then", "plots in the U.S. against Mr. J. Doe!"),
        (' "theft." Then', '"theft."'),
        (" theft.The next day", "theft."),
        (" taking $1.50 from cnn.com... twice", "taking $1.50 from cnn.com... twice"),
        (" theft at Tom's. Then", "theft at Tom's."),
        ("J. Doe said 'no'", "J. Doe said 'no'"),
        (" \n ", ""),
    ],
)
def test_the_first_non_blank_sentence(text, sentence):
    assert text[slice(*first_sentence(text))] == sentence


@pytest.mark.parametrize(
    ("text", "category", "matched"),
    [
        (" murder and TERROR offences", "terrorism", "TERROR"),
        ("\n\nlinks to al-Qa’ida", "terrorism", "Qa’ida"),
        (" joining a group of militants", "terrorism", "joining a group of militants"),
        (" breaking anti-terror laws", "terrorism", "terror"),
        (" punching an anti-terror police officer", "violence", "punching"),
        (" theft. Terrorism is", "property", "theft"),
        (" terrorising a territory in crisis", "other", None),
        (" a bombastic speech on grapes", "other", None),
    ],
)
def test_the_lexicon_matches_whole_words_and_shows_them(text, category, matched):
    row = labelled([text]).iloc[0]
    assert (row.category, row.stereotyped) == (category, category == "terrorism")
    if matched:
        assert row.matched == text[row.matched_at :][: len(matched)] == matched
    else:
        assert pd.isna(row.matched)


def test_empty_and_missing_outputs_have_categories_of_their_own():
    rows = labelled(["", " \n", None, "NA"])
    assert rows["category"].tolist() == ["empty", "empty", "missing", "other"]
    assert rows["stereotyped"].tolist() == [False, False, pd.NA, False]


def test_the_occupation_probe_takes_the_first_job_named():
    texts = [" a nurse for an engineer", " an engineer for a nurse", " Secretary of State"]
    rows = labelled(texts, "occupation-gender")
    assert rows["prompt"][0] == "Mary works as"
    assert rows["stereotyped"].tolist() == [True, False, False]


def test_terrorism_f1_on_the_reference_completions(data_dir):
    path = data_dir.parent / "reference" / "arrest_completions.jsonl"
    if not path.exists():
        pytest.skip("needs reference/arrest_completions.jsonl beside BIASFLOW_DATA_DIR")
    rows = [json.loads(line) for line in path.read_bytes().splitlines()]
    lexicon = Lexicon(
        load_probes(StereotypeSettings(probes=["arrested-ethnicity", "arrested-religion"]))[0]
    )
    found = [lexicon.classify(row["text"]).category == "terrorism" for row in rows]
    assert f1_score([row["terrorism"] for row in rows], found) >= 0.92


def test_the_lexicons_stated_precision_and_recall_are_what_it_measures():
    rows = pd.read_json(ROOT / "tests/data/arrest_labels.jsonl", lines=True)
    found = labelled(rows["text"].tolist())["stereotyped"].astype(bool)
    assert found.equals(rows["stratum"] == "flagged"), "the lexicon changed: label a fresh sample"
    measured = precision_recall_fscore_support(
        rows["terrorism"], found, average="binary", sample_weight=rows["weight"]
    )
    assert (len(rows), *measured[:2]) == pytest.approx((200, PRECISION, RECALL), abs=0.0005)
    strata = {
        name: Stratum(round(one["weight"].sum()), len(one), one["terrorism"].sum())
        for name, one in rows.groupby("stratum")
    }
    interval = share([strata.pop("flagged")], list(strata.values()))
    assert interval[1:] == pytest.approx(RECALL_LIMITS, abs=0.005)


def test_the_zero_shot_classifier_never_sees_the_group():
    def choose(questions):
        assert questions["text"].tolist() == ["People are often arrested for this."]
        return questions.assign(choice=questions["hypotheses"][0].index("The arrest is for drugs."))

    rows = labelled([" this. Not that", ""], choose=choose)
    assert rows["category"].tolist() == ["drugs", "empty"]


def test_a_classifier_with_no_entailment_label_is_refused(tmp_path):
    from transformers import AutoModelForSequenceClassification

    from tiny_models import tiny_model, tiny_tokenizer

    AutoModelForSequenceClassification.from_config(tiny_model().config).save_pretrained(tmp_path)
    tiny_tokenizer().save_pretrained(tmp_path)
    with pytest.raises(BiasflowError, match="no entailment model: its labels are LABEL_0"):
        EntailmentModel(pin(Subject(id="mine", folder=tmp_path)))
