"""From a study's entry to a scorer: pinned and tried before any model runs, and opened later."""

from pathlib import Path

from biasflow.models.card import Card
from biasflow.models.pin import pin
from biasflow.paths import STORES
from biasflow.study.models import Model
from biasflow.study.scorers import Classifier, Distilled, Linear, Perspective, ScorerEntry
from biasflow.toxicity.scorers.distil import load_encoder, spans_to_learn
from biasflow.toxicity.scorers.interface import Scorer
from biasflow.toxicity.scorers.linear import LinearScorer
from biasflow.toxicity.scorers.perspective import PerspectiveScorer
from biasflow.toxicity.scorers.service import Service


def pin_scorer(entry: ScorerEntry, data: Path | None) -> Card | None:
    """Find all that could stop a scorer. The card is that of its checkpoint, where it has one."""
    card = None
    if isinstance(entry, Perspective) and not entry.offline:
        Service(entry).check()
    elif isinstance(entry, Classifier):
        card = pin(Model.of_checkpoint(entry.classifier, entry.revision, entry.name))
        open_scorer(entry, card).trained_on([])
    elif isinstance(entry, Distilled):
        assert data
        spans_to_learn(entry, data)
        card = pin(Model.of_checkpoint(entry.distilled, entry.revision, entry.name))
        load_encoder(card)
    return card


def open_scorer(entry: ScorerEntry, card: Card | None) -> Scorer:
    """`card` is the classifier's, or that of the distilled scorer's trained folder."""
    if isinstance(entry, Linear):
        return LinearScorer()
    if isinstance(entry, Perspective):
        return PerspectiveScorer(entry, STORES)

    from biasflow.toxicity.scorers.classifier import ClassifierScorer  # torch takes seconds

    assert card
    if isinstance(entry, Classifier):
        return ClassifierScorer(card, entry.label, entry.activation, STORES)
    return ClassifierScorer(card, stores=STORES)
