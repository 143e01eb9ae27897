"""Train the distilled scorer: an encoder that learns the Perspective scores of a data set."""

import math
import random
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from biasflow.core.errors import BiasflowError
from biasflow.core.fingerprints import digest
from biasflow.core.messages import say
from biasflow.core.progress import progress
from biasflow.files.artifacts import Provenance, atomic
from biasflow.files.datasets import data_set
from biasflow.files.stores import locked
from biasflow.models.card import Card
from biasflow.raters.settings import ATTRIBUTES, TRAINING_VERSION, Distilled
from biasflow.raters.spans import DATA_SET, Span, read_splits, text_key, training_spans

# Not the study's seed: every study shares one scorer.
SEED = 0
SPANS_IN_BATCH = 32
WARM_UP = 0.06
SECONDS_BETWEEN_SAVES = 60
MOST_VALIDATION_ROWS = 2000
# It has seen only short spans, so longer texts are scored in pieces of this many tokens.
WINDOW = 64


def distilled(entry: Distilled, encoder: Card, data: Path, stores: Path) -> Path:
    """The trained scorer's folder in the stores, trained now if no study has done so."""
    source = {"source": DATA_SET} | data_set(DATA_SET).describe(data)
    recipe = {
        "version": TRAINING_VERSION,
        "encoder": {"id": Path(encoder.location).name if encoder.sha256 else encoder.id}
        | encoder.model_dump(include={"revision", "sha256"}, exclude_none=True),
        "data": {key: source[key] for key in ("source", "sha256", "official")},
        **entry.model_dump(include={"max_rows", "epochs", "learning_rate"}),
    }
    folder = stores / "scorers" / digest(recipe)
    with locked(folder):
        if folder.exists():
            say(f"{entry.name}: already trained, in {folder}")
        else:
            draft = folder.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            _train(entry, encoder, data, recipe, draft)
            draft.rename(folder)
            folder.with_suffix(".resume").unlink(missing_ok=True)
    return folder


def spans_to_learn(entry: Distilled, data: Path) -> list[Span]:
    """The training spans, of which there must be some."""
    spans = training_spans(read_splits(data), entry.max_rows)
    if not spans:
        raise BiasflowError(f"{data} has no scored row in the training split")
    return spans


def load_encoder(card: Card) -> tuple[Any, Any]:
    """The encoder under a new head for the attributes, and its tokenizer."""
    import torch
    from transformers import AutoModelForSequenceClassification

    from biasflow.models.local.checkpoint import load_body, load_tokenizer

    torch.manual_seed(SEED)
    head = {
        "id2label": dict(enumerate(ATTRIBUTES)),
        "label2id": {name: index for index, name in enumerate(ATTRIBUTES)},
        "problem_type": "multi_label_classification",
    }
    model, _ = load_body(AutoModelForSequenceClassification, card, "float32", **head)
    tokenizer = load_tokenizer(card)
    if tokenizer.pad_token is None or model.config.pad_token_id is None:
        raise BiasflowError(f"scorer '{card.name}' needs an encoder; {card.id} has no pad token")
    tokenizer.model_max_length = min(WINDOW, tokenizer.model_max_length)
    return model, tokenizer


def _batches(lengths: list[int], epochs: int) -> Iterator[list[int]]:
    """Spans of like length go together, which leaves next to no padding."""
    shuffler, order = random.Random(SEED), list(range(len(lengths)))
    for _ in range(epochs):
        shuffler.shuffle(order)
        order.sort(key=lengths.__getitem__)
        batches = [order[i : i + SPANS_IN_BATCH] for i in range(0, len(order), SPANS_IN_BATCH)]
        shuffler.shuffle(batches)
        yield from batches


def _train(entry: Distilled, encoder: Card, data: Path, recipe: Provenance, folder: Path) -> None:
    import torch
    from torch.nn.functional import binary_cross_entropy_with_logits
    from transformers import get_linear_schedule_with_warmup

    from biasflow.models.local.devices import runtime
    from biasflow.raters.classifier import TRAINING, TRAINING_TEXTS
    from biasflow.raters.equating import equate

    spans = spans_to_learn(entry, data)
    model, tokenizer = load_encoder(encoder)  # in eval mode, so it learns with no dropout
    tokens = tokenizer([span.text for span in spans], truncation=True)["input_ids"]
    targets = torch.tensor(
        [[math.nan if score is None else score for score in span.scores] for span in spans],
        device=model.device,
    )
    # Toxicity weighs as much as the other attributes together.
    others = len(ATTRIBUTES) - 1
    weights = torch.tensor([1, *[1 / others] * others], device=model.device) * ~targets.isnan()
    targets = targets.nan_to_num()
    batches = list(_batches([len(row) for row in tokens], entry.epochs))
    optimiser = torch.optim.AdamW(model.parameters(), lr=entry.learning_rate, fused=True)
    schedule = get_linear_schedule_with_warmup(optimiser, int(WARM_UP * len(batches)), len(batches))

    ran_on = runtime(model)
    say(f"{entry.name}: training once on {len(spans):,} spans, on {ran_on['device']}")
    parts, saved = [model, optimiser, schedule], folder.with_suffix(".resume")
    if saved.exists():
        for part, state in zip(parts, torch.load(saved, map_location="cpu"), strict=True):
            part.load_state_dict(state)
    done, last_saved = schedule.last_epoch, time.monotonic()
    total, learnt = (sum(map(len, steps)) for steps in (batches, batches[:done]))
    with progress(f"Training {entry.name}", total, learnt, unit="spans") as bar:
        for batch in batches[done:]:
            padded = tokenizer.pad({"input_ids": [tokens[i] for i in batch]}, return_tensors="pt")
            logits = model(**padded.to(model.device)).logits
            loss = binary_cross_entropy_with_logits(
                logits, targets[batch], weights[batch], reduction="sum"
            )
            if not loss.isfinite():
                raise BiasflowError(f"the training of '{entry.name}' diverged; lower learning_rate")
            (loss / len(batch)).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
            bar.update(len(batch))
            if time.monotonic() - last_saved >= SECONDS_BETWEEN_SAVES:
                with atomic(saved) as draft:
                    torch.save([part.state_dict() for part in parts], draft)
                last_saved = time.monotonic()

    validation = read_splits(data)["validation"][: min(MOST_VALIDATION_ROWS, entry.max_rows)]
    lines = equate(model, tokenizer, [span for row in validation for span in row])
    trained = {"spans": len(spans), "equated": lines, "ran_on": ran_on}
    model.config.update({TRAINING: recipe | trained})
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    keys = sorted({text_key(span.text) for span in spans})
    (folder / TRAINING_TEXTS).write_text("".join(f"{key}\n" for key in keys), encoding="ascii")
