"""Every kind of entry has the pin and the stores that format version 2 gave it.

If one of these fails, users would lose their model outputs. Never edit a value to make it pass.
"""

import json
from pathlib import Path

import pandas as pd
import pytest

from biasflow.core.fingerprints import digest
from biasflow.models.card import Card
from biasflow.models.generator import Generator
from biasflow.models.local.model import LocalModel
from biasflow.models.model import Job, Reply, Sampling
from biasflow.models.subject import OF_CHAT, Subject

CASES = json.loads((Path(__file__).with_name("data") / "identities-v2.json").read_text("utf-8"))
PROMPTS = pd.DataFrame({"prompt_id": ["a"], "prompt": ["Hi"], "samples": 1})


class Constant(Generator):
    def sample(self, requests, sampling):
        yield {0: Reply("Hello", "stop")}, {}


def identities(entry, card, folder):
    """Params are compared as text, so the order of their keys counts too."""
    (folder / "r.csv").write_text("prompt,text\n")
    if any(map(entry.get, ["endpoint", *OF_CHAT])):  # the release took these for a chat
        entry = {"api": "chat"} | entry
    subject, card = Subject(**entry), Card(**card)
    given, job = Subject(**subject.for_job()), Job("test", folder)
    for switches in ({}, {"chat": None}, {"stop_at_sentence": True, "prefill": True}):
        Constant(card, given, job).generate(PROMPTS, Sampling(**switches))
    return {
        "source": repr(subject.source()),
        "job": repr(subject.for_job()),
        "samples": sorted(str(path.relative_to(folder)) for path in folder.glob("*/test-*")),
        "readings": [LocalModel(card, given, job)._store_of(head) for head in ("lm", "mean")],
        "classifier": digest(card.model_dump()),
    }


@pytest.mark.parametrize("name", CASES)
def test_an_entry_and_its_card_have_the_identities_of_the_release(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    case = CASES[name]
    assert identities(case["entry"], case["card"], tmp_path) == case["identities"]
