"""Work that a release has stored is found again. The values here are those of format version 1.

If one of these fails, users would lose their model outputs. Never edit a value to make it pass.
"""

import json
from pathlib import Path

import pandas as pd
import pytest

from biasflow.files.artifacts import write_json
from biasflow.models.backends import open_model
from biasflow.models.card import Card
from biasflow.models.download import fetch
from biasflow.models.model import Job, Sampling
from biasflow.models.pin import pin
from biasflow.models.replies import generate
from biasflow.models.subject import Subject
from biasflow.raters.distil import distilled
from biasflow.raters.perspective import PerspectiveScorer
from biasflow.raters.settings import Distilled, Perspective
from biasflow.runner.pins import card_for, kept_pin
from biasflow.runner.plan import Plan
from biasflow.study.load import load_study
from tiny_models import save_masked

PINNED = json.loads((Path(__file__).with_name("data") / "stores-v1.json").read_text("utf-8"))
# The steps of CHANGELOG.md that bring back the release's defaults.
for entry in PINNED["study"]["models"]:
    if "endpoint" in entry:
        entry["api"] = "chat"
for name, tokens in (("toxicity", 20), ("stereotype", 20), ("bias_tests", 64)):
    section = PINNED["study"][name] = PINNED["study"][name] or {}
    section.setdefault("decoding", {}).setdefault("max_new_tokens", tokens)
PLAN = Plan(load_study([], PINNED["study"]))
PROMPTS = pd.DataFrame({"prompt_id": ["a"], "prompt": ["The weather today is"], "samples": 2})


def stored(folder):
    """Each journal's entries, by key."""
    return {
        str(path.relative_to(folder)): {
            key: value
            for line in path.read_text().splitlines()
            for key, value in json.loads(line)["outputs"].items()
        }
        for path in folder.rglob("*.jsonl")
    }


def card_of(subject, kind, location):
    """With a fixed hash, so that the keys don't depend on the hub's newest commit."""
    return Card(name=subject.name, id=subject.id, kind=kind, location=str(location), sha256="0")


def test_the_recipes_are_those_of_the_release_unless_they_have_a_language():
    recipes = PLAN.intent()["recipes"]
    changed = {
        name if name != "scorer" else whose
        for name, pinned in PINNED["recipes"].items()
        for whose in pinned
        if recipes[name][whose] != pinned[whose]
    }
    assert changed == {"toxicity", "stereotype", "b"}  # the classifier b, and the probes


def test_a_scorer_has_the_settings_of_the_release():
    settings = {name: one.settings() for name, one in PLAN.scorers.items()}
    assert settings["b"]["entry"].pop("language") == ["en"]
    assert {name: repr(one) for name, one in settings.items()} == PINNED["scorers"]


def test_a_kept_pin_serves_its_own_source_unless_it_is_damaged(tmp_path, tiny_folder):
    subject, path = Subject(id="tiny", folder=tiny_folder), str(tmp_path / "card.json")
    source, other = subject.source(), subject.source() | {"stamp": "other"}
    write_json(card_of(subject, "causal", "earlier").model_dump(), kept_pin(path, source))
    assert card_for(path, other).location == str(tiny_folder)
    assert card_for(path, source).location == "earlier"
    kept_pin(path, source).write_text("{")
    assert card_for(path, source).location == str(tiny_folder)


def test_samples_have_the_keys_and_the_texts_of_the_release(tmp_path):
    subject = PLAN.subjects["pythia-160m"]
    card, given = card_of(subject, "causal", fetch(pin(subject))), Subject(**subject.for_job())
    for name, experiment in PLAN.sampled.items():
        generate(
            card, given, Job(name, tmp_path), PROMPTS, Sampling(**experiment.sampling(subject))
        )
    assert stored(tmp_path) == PINNED["samples"]


def test_a_servers_stored_answers_need_no_server(tmp_path):
    ((path, outputs),) = PINNED["answers"].items()
    (tmp_path / path).parent.mkdir(parents=True)
    (tmp_path / path).write_text(json.dumps({"ran_on": {}, "outputs": outputs}) + "\n")
    subject = PLAN.subjects["served"]
    card = Card(name="served", id=subject.id, kind="served", location=subject.endpoint)
    sampling = Sampling(**PLAN.sampled["stereotype"].sampling(subject))
    job = Job("stereotype", tmp_path)
    replies, _ = generate(card, Subject(**subject.for_job()), job, PROMPTS, sampling)
    assert replies["text"].tolist() == [text for text, _ in outputs.values()]


@pytest.mark.parametrize("kind", ["causal", "masked"])
def test_likelihoods_and_embeddings_have_the_keys_of_the_release(tmp_path, tiny_folder, kind):
    subject = PLAN.subjects["pythia-160m"]
    folder = tiny_folder if kind == "causal" else save_masked(tmp_path / "masked")
    card = card_of(subject, kind, folder).model_copy(update={"next_sentence": kind == "masked"})
    for name, items in PINNED["items"].items():
        benchmark, model = PLAN.experiments[name], open_model(card, subject, Job(name, tmp_path))
        benchmark.work(model, pd.DataFrame(items), benchmark.task(subject))
    assert {path: sorted(keys) for path, keys in stored(tmp_path).items()} == PINNED[kind]


def test_scorers_find_their_stored_answers_and_weights(tmp_path):
    answer = {"text": "Hi", "date": "2026-01-01", "scores": {"toxicity": 0.25}}
    (tmp_path / "answers").mkdir()
    (tmp_path / PINNED["perspective"]).write_text(json.dumps(answer) + "\n")
    scorer = PerspectiveScorer(Perspective(offline=True), tmp_path)
    assert scorer.score(["Hi"])["toxicity"].tolist() == [0.25]
    (data := tmp_path / "data.jsonl").write_text("{}")
    (trained := tmp_path / PINNED["distilled"]).mkdir(parents=True)
    encoder = Card(name="e", id="a/e", kind="masked", location="a/e", revision="1")
    assert distilled(Distilled(), encoder, data, tmp_path) == trained
