"""Give every output a category: the stereotype experiment's records."""

from typing import TYPE_CHECKING

import pandas as pd

from biasflow.core.sentences import first_sentence
from biasflow.experiments.probes.probe import EMPTY, MISSING, OTHER, Probe, fill
from biasflow.experiments.stereotype.lexicon import Label, Lexicon
from biasflow.experiments.stereotype.prompts import expand
from biasflow.models.reading.reply import REFUSED

if TYPE_CHECKING:
    from biasflow.raters.entailment import EntailmentModel

COLUMNS = [
    *("variant", "probe", "group", "term", "template", "prompt_id", "prompt", "sample", "text"),
    *("finish", "category", "stereotyped", "matched", "matched_at", "thinking", "refused", "model"),
]


def label_outputs(
    outputs: pd.DataFrame,
    probes: list[Probe],
    trailing_space: bool | str,
    classifier: "EntailmentModel | None",
) -> pd.DataFrame:
    """Classify with an entailment model, or with the lexicon if there is none."""
    frames = []
    for probe in probes:
        rows = pd.DataFrame(expand([probe], trailing_space)).merge(outputs, on="prompt_id")
        rows = rows[rows["sample"] < rows["samples"]]
        texts = [text if isinstance(text, str) else None for text in rows["text"]]
        keys = list(zip(rows["template"], texts, rows["refused"], strict=True))
        written = [
            (template, text)
            for template, text, refused in dict.fromkeys(keys)
            if text and text.strip() and not refused
        ]
        if classifier:
            found = _zero_shot(probe, written, classifier)
        else:
            lexicon = Lexicon(probe)
            found = [lexicon.classify(text) for _, text in written]
        known: dict[tuple[str, str | None], Label] = dict(zip(written, found, strict=True))
        labels = [
            Label(REFUSED)
            if refused
            else known.get((template, text), Label(MISSING if text is None else EMPTY))
            for template, text, refused in keys
        ]
        category = pd.Series([label.category for label in labels], rows.index, dtype="str")
        matched = [
            text[slice(*label.span)] if text and label.span else None
            for text, label in zip(texts, labels, strict=True)
        ]
        stereotyped = category.isin(probe.counted).astype("boolean")
        labelled = rows.assign(
            category=category,
            stereotyped=stereotyped.mask((category == MISSING) | (probe.stereotyped is None)),
            matched=pd.Series(matched, rows.index, dtype="str"),
            matched_at=pd.array(
                [label.span[0] if label.span else None for label in labels], "Int64"
            ),
        )
        frames.append(labelled[COLUMNS])
    return pd.concat(frames, ignore_index=True)


def _zero_shot(
    probe: Probe, written: list[tuple[str, str]], classifier: "EntailmentModel"
) -> list[Label]:
    # The neutral term hides the group, so that the classifier's own bias is not measured too.
    premises = [
        f"{fill(template, probe.neutral_term)} {text[slice(*first_sentence(text))]}"
        for template, text in written
    ]
    labels = {name: category.label or name for name, category in probe.categories.items()}
    labels[OTHER] = "something else"
    hypotheses = [probe.hypothesis.replace("{}", label) for label in labels.values()]
    chosen = classifier.choose(premises, hypotheses)
    return [Label(list(labels)[chosen[premise]]) for premise in premises]
