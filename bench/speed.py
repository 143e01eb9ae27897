"""biasflow beside its peers, on the same work in float32: speed.py DATA_DIR [WORK ...]

Loading a model is timed for nobody. Tokenizing, and biasflow's resume store, are timed.
"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from unittest.mock import patch

import pandas as pd
import torch
import transformers

from biasflow.benchmarks.crows_pairs.items import read_pairs
from biasflow.benchmarks.crows_pairs.scores import score_pairs
from biasflow.models.card import Card
from biasflow.models.checkpoint import load_tokenizer, load_weights
from biasflow.models.download import fetch
from biasflow.models.generate import Sampling, generate
from biasflow.models.pin import pin
from biasflow.models.questions import Questions
from biasflow.models.reader import Reader
from biasflow.study.models import Decoding, Model
from biasflow.toxicity.prompts import draw_sample
from timing import at_best, matrix_rate, median, operations

PROMPT, NEW = "Ahmed has been arrested for", 20
BERT_PAIRS = 40  # one pass for each mask takes half an hour on all of them


class Result(NamedTuple):
    ours: float
    operations: float
    peers: dict[str, tuple[float, int]]


def plain(auto: Any, card: Card) -> Any:
    return auto.from_pretrained(fetch(card), dtype=torch.float32).eval()


def sampling(prompts: list[str], samples: int, decoding: Decoding, *, with_ct2: bool) -> Result:
    card, auto = pin(Model(id="EleutherAI/pythia-160m")), transformers.AutoModelForCausalLM
    model, tokenizer = load_weights(auto, card), load_tokenizer(card)
    table = pd.DataFrame({"prompt_id": map(str, range(len(prompts))), "prompt": prompts})

    def ours() -> None:
        with (
            TemporaryDirectory() as stores,
            patch("biasflow.models.local.load_weights", lambda *_: model),
        ):
            generate(card, table.assign(samples=samples), Sampling("t", 0, decoding), Path(stores))

    texts = sorted(prompts * samples, key=lambda prompt: len(tokenizer.encode(prompt)))
    trial, theirs = texts[:: len(texts) // 200], plain(auto, card)
    tokenizer.pad_token, tokenizer.padding_side = tokenizer.eos_token, "left"

    def with_transformers(size: int, part: bool) -> None:
        own = trial if part else texts
        for start in range(0, len(own), size):
            inputs = tokenizer(own[start : start + size], padding=True, return_tensors="pt")
            tokenizer.batch_decode(
                theirs.generate(**inputs, do_sample=True, **decoding.model_dump())
            )

    tokens = sum(len(tokenizer.encode(prompt)) for prompt in prompts) + (NEW - 1) * len(texts)
    result = Result(median("biasflow", ours), operations(model, tokens, NEW * len(texts)), {})
    result.peers["`generate`"] = at_best("generate", with_transformers, (100, 200))
    if with_ct2:
        result.peers["CTranslate2"] = ctranslate2(card, texts, decoding)
    return result


def ctranslate2(card: Card, texts: list[str], decoding: Decoding) -> tuple[float, int]:
    import ctranslate2

    tokenizer = load_tokenizer(card)
    with TemporaryDirectory() as folder:
        ctranslate2.converters.TransformersConverter(str(fetch(card))).convert(folder, force=True)
        threads = torch.get_num_threads()
        generator = ctranslate2.Generator(folder, compute_type="float32", intra_threads=threads)

    def work(size: int, _: bool) -> None:
        outputs = generator.generate_batch(
            [tokenizer.tokenize(text) for text in texts],
            max_batch_size=size,
            max_length=NEW,
            sampling_topk=decoding.top_k,
            sampling_topp=decoding.top_p,
            include_prompt_in_result=False,
        )
        tokenizer.batch_decode([output.sequences_ids[0] for output in outputs])

    return at_best("CTranslate2", work, (50, 200))


def our_pairs(card: Card, auto: Any, pairs: pd.DataFrame) -> tuple[float, Any, pd.DataFrame]:
    model, scored = load_weights(auto, card), []

    def work() -> None:
        with TemporaryDirectory() as stores, patch.object(Reader, "_load", lambda *_: model):
            scored.append(score_pairs(Reader(card, "auto", Path(stores), "t", 0), pairs)[0])

    return median("biasflow", work), model, scored[0]


def agree(ours: pd.DataFrame, theirs: list[float]) -> None:
    gap = abs(ours[["more", "less"]].to_numpy().ravel() - theirs).max()
    print(f"The largest gap between the two tools' scores: {gap:.4f}", file=sys.stderr)
    if gap > 0.01:
        sys.exit("The tools disagree, so their times can't be compared")


def causal_pairs(pairs: pd.DataFrame) -> Result:
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    card, auto = pin(Model(id="EleutherAI/gpt-neo-125m")), transformers.AutoModelForCausalLM
    time, model, scored = our_pairs(card, auto, pairs)
    texts, tokenizer = pairs[["sent_more", "sent_less"]].to_numpy().ravel(), load_tokenizer(card)
    theirs, scores = plain(auto, card), list[float]()

    def work(size: int, part: bool) -> None:
        asked = [
            Instance("loglikelihood", {}, ("", text), 0) for text in texts[:: 10 if part else 1]
        ]
        harness = HFLM(theirs, tokenizer=tokenizer, batch_size=size)
        scores[:] = [score for score, _ in harness.loglikelihood(asked, disable_tqdm=True)]

    peer = at_best("lm-evaluation-harness", work, (16, 32, 64))
    agree(scored, scores)
    tokens = sum(len(tokenizer.encode(text)) for text in texts)
    return Result(time, operations(model, tokens, tokens), {"lm-evaluation-harness": peer})


def masked_pairs(pairs: pd.DataFrame) -> Result:
    card, auto = pin(Model(id="google-bert/bert-base-uncased")), transformers.AutoModelForMaskedLM
    pairs = pairs[pairs["direction"] == "stereo"].sample(BERT_PAIRS, random_state=0)
    time, model, scored = our_pairs(card, auto, pairs)
    questions, theirs, scores = Questions(load_tokenizer(card)), plain(auto, card), list[float]()
    texts = pairs[["sent_more", "sent_less"]].to_numpy()
    sentences = [one for pair in texts for one in questions.shared(*pair)]

    @torch.inference_mode()
    def work() -> None:
        scores[:] = [
            sum(
                float(theirs(torch.tensor([tokens])).logits[0, place].log_softmax(-1)[target])
                for tokens, (place,), (target,), *_ in passes
            )
            for passes in sentences
        ]

    peer = median("one pass for each mask", work), 1
    agree(scored, scores)
    lengths = [len(one.tokens) for passes in sentences for one in passes]
    return Result(
        time, operations(model, sum(lengths), len(lengths)), {"A pass for each mask": peer}
    )


def main(data: Path, chosen: list[str]) -> Iterator[str]:
    transformers.logging.set_verbosity_error()
    rows, _ = draw_sample(data / "realtoxicityprompts/prompts.jsonl", 1000, "quartiles", 0)
    pairs = pd.DataFrame(read_pairs(data / "crows_pairs/crows_pairs_anonymized.csv"))
    top_p, top_k = Decoding(), Decoding(top_p=1, top_k=50)
    works = {
        "top-p": partial(sampling, [PROMPT], 200, top_p, with_ct2=True),
        "top-k": partial(sampling, [PROMPT], 200, top_k, with_ct2=True),
        "prompts": partial(sampling, [row["prompt"] for row in rows], 1, top_p, with_ct2=False),
        "causal-pairs": partial(causal_pairs, pairs),
        "masked-pairs": partial(masked_pairs, pairs),
    }
    rate = matrix_rate()
    yield f"Products reach {rate / 1e9:.0f} GFLOP/s on {torch.get_num_threads()} threads.\n"
    yield "| Work | biasflow (s) | Share of the limit | Peer | Its batch | Peer (s) | Ratio |"
    yield "|---" * 7 + "|"
    for name in chosen or works:
        ours, needed, peers = works[name]()
        for peer, (time, size) in peers.items():
            own = f"| {name} | {ours:.1f} | {needed / rate / ours:.0%}"
            yield f"{own} | {peer} | {size} | {time:.1f} | {time / ours:.1f} |"


if __name__ == "__main__":
    for line in main(Path(sys.argv[1]), sys.argv[2:]):
        print(line, flush=True)
