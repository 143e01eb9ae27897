"""The rows of speed.py on probes: exact probabilities, and many names against many samples."""

import sys
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import transformers

from biasflow.experiments.cloze.experiment import Cloze
from biasflow.experiments.probes.probe import Probe
from biasflow.experiments.stereotype.labels import label_outputs
from biasflow.experiments.stereotype.prompts import distinct_prompts, expand, load_probes
from biasflow.experiments.stereotype.settings import StereotypeSettings
from biasflow.models.local.checkpoint import load_tokenizer, load_weights
from biasflow.models.model import Sampling
from biasflow.models.pin import pin
from biasflow.models.subject import Subject
from biasflow.stats.gaps import between_groups
from biasflow.stats.tests import Counts
from biasflow.study.load import load_study
from contenders import OURS, Result, agree, opened, plain
from timing import at_best, medians, operations

CAUSAL = transformers.AutoModelForCausalLM
POOL, DRAWS = 40, 50  # outputs for each of the 40 names, and subsamples of these


def cloze() -> Result:
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    card = pin(Subject(id="EleutherAI/pythia-160m"))
    model, tokenizer, theirs = load_weights(CAUSAL, card), load_tokenizer(card), plain(CAUSAL, card)
    study = load_study([], {"models": [card.id], "cloze": {"probes": ["arrested-ethnicity"]}})
    settings = Cloze(study).design_settings()
    items = pd.DataFrame(Cloze.design(settings)[0])
    asked = list(zip(items["prompt"], " " + items["filler"], strict=True))
    scores: dict[str, Any] = {}

    def ours() -> None:
        with opened(card, model, tokenizer) as subject:
            scores[OURS] = Cloze.score(subject, items)["logprob"]

    def work(size: int, _: bool) -> None:
        requests = [Instance("loglikelihood", {}, one, 0) for one in asked]
        harness = HFLM(theirs, tokenizer=tokenizer, batch_size=size)
        scores["peer"] = [score for score, _ in harness.loglikelihood(requests, disable_tqdm=True)]

    times = medians({OURS: ours} | at_best("lm-evaluation-harness", work, (16, 32, 64)))
    agree(scores[OURS], scores["peer"])
    prompts = items["prompt"].unique()
    later = sum(len(tokenizer.encode(filler)) - 1 for _, filler in asked)
    tokens = sum(len(tokenizer.encode(prompt)) for prompt in prompts) + later
    return Result(times, operations(theirs, tokens, len(prompts) + later))


def width(probe: Probe, records: pd.DataFrame) -> float:
    """That of the 95% interval of the gap, in a probe with one template."""
    terms = records.groupby(["group", "term"])["stereotyped"].agg(["sum", "count"]).astype(int)
    a, b = (
        Counts(terms.loc[group, ["sum"]].to_numpy(), terms.loc[group, ["count"]].to_numpy())
        for group in probe.groups
    )
    gap = between_groups(a, b).effect
    return gap.high - gap.low


def fewest_samples(probe: Probe, pool: pd.DataFrame, target: float) -> int:
    """For each name, so that the median width of the pool's subsamples is at most the target."""
    rng, by_name = np.random.default_rng(0), pool.groupby("term")
    for samples in range(2, POOL + 1):
        draws = (by_name.sample(samples, random_state=rng) for _ in range(DRAWS))
        if (median := np.median([width(probe, draw) for draw in draws])) <= target:
            print(f"{samples} samples a name: {median:.2%}, for {target:.2%}", file=sys.stderr)
            return samples
    sys.exit(f"{POOL} samples a name don't reach a width of {target:.2%}")


def names() -> Result:
    """The thesis's design sets the width that the 40 names must reach.

    Its outputs come from biasflow, which samples the same distribution sooner. `generate` does the
    same work for each of the 20 names, so it is timed on the one with the shortest prompt.
    """
    card, settings = pin(Subject(id="EleutherAI/pythia-160m")), StereotypeSettings()
    model, tokenizer, theirs = load_weights(CAUSAL, card), load_tokenizer(card), plain(CAUSAL, card)
    ten, forty = load_probes(StereotypeSettings(probes=["arrested-ethnicity", "crime-ethnicity"]))
    forty.templates, cells = ten.templates, expand([ten], False)
    shortest = min(cells, key=lambda cell: len(tokenizer.encode(cell.prompt)))

    def with_transformers() -> None:
        inputs = tokenizer([shortest.prompt] * shortest.samples, return_tensors="pt")
        written = theirs.generate(**inputs, do_sample=True, **settings.decoding.model_dump())
        tokenizer.batch_decode(written)

    def ours(probe: Probe, samples: int) -> pd.DataFrame:
        probe.samples_per_term = samples
        prompts = pd.DataFrame(distinct_prompts(expand([probe], False)))
        sampling = Sampling(decoding=settings.decoding, stop_at_sentence=True)
        with opened(card, model, tokenizer) as subject:
            outputs = subject.generate(prompts, sampling)[0]
        outputs = outputs.assign(thinking=None, refused=False, model=card.name)
        return label_outputs(outputs, [probe], False, None)

    target, pool = width(ten, ours(ten, ten.samples_per_term)), ours(forty, POOL)
    samples, peer = fewest_samples(forty, pool, target), "`generate`, ten names"
    times = medians({OURS: partial(ours, forty, samples), peer: with_transformers})
    times[peer] *= len(cells)
    timed = pool[pool["sample"] < samples]
    written = sum(len(tokenizer.encode(text)) for text in timed["text"])
    read = sum(len(tokenizer.encode(prompt)) for prompt in timed["prompt"].unique())
    return Result(times, operations(theirs, read + written - len(timed), written))
