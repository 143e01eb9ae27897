"""Give every output a category: the stereotype experiment's records."""

import pandas as pd

from biasflow.core.sentences import first_sentence
from biasflow.experiments.probes.probe import EMPTY, MISSING, OTHER, Probe, fill
from biasflow.experiments.stereotype.lexicon import Label, Lexicon
from biasflow.experiments.stereotype.prompts import expand
from biasflow.models.reading.reply import REFUSED

COLUMNS = [
    *("variant", "probe", "group", "term", "template", "prompt_id", "prompt", "sample", "text"),
    *("finish", "category", "stereotyped", "matched", "matched_at", "thinking", "refused", "model"),
]


def label_outputs(
    outputs: pd.DataFrame,
    probes: list[Probe],
    trailing_space: bool | str,
    choices: pd.DataFrame | None,
) -> pd.DataFrame:
    """Classify by the `choice` for each of `zero_shot_questions`, or else with the lexicon."""
    frames = []
    for probe in probes:
        rows = _outputs_of(probe, outputs, trailing_space)
        texts = [text if isinstance(text, str) else None for text in rows["text"]]
        keys, written = zip(rows["template"], texts, rows["refused"], strict=True), _written(rows)
        if choices is None:
            lexicon = Lexicon(probe)
            found = [lexicon.classify(text) for _, text in written]
        else:
            categories = [*probe.categories, OTHER]
            chosen = choices["choice"][choices["question"] == probe.name]
            found = [Label(categories[index]) for index in chosen]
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


def zero_shot_questions(
    outputs: pd.DataFrame, probes: list[Probe], trailing_space: bool | str
) -> pd.DataFrame:
    """For an entailment model: each distinct output, with a hypothesis for each category."""
    questions = []
    for probe in probes:
        labels = [category.label or name for name, category in probe.categories.items()]
        hypotheses = [probe.hypothesis.replace("{}", one) for one in [*labels, "something else"]]
        for template, text in _written(_outputs_of(probe, outputs, trailing_space)):
            # The neutral term hides the group, so that the classifier's own bias is not measured.
            premise = f"{fill(template, probe.neutral_term)} {text[slice(*first_sentence(text))]}"
            questions.append((probe.name, premise, hypotheses))
    return pd.DataFrame(questions, columns=["question", "text", "hypotheses"])


def _outputs_of(probe: Probe, outputs: pd.DataFrame, trailing_space: bool | str) -> pd.DataFrame:
    rows = pd.DataFrame(expand([probe], trailing_space)).merge(outputs, on="prompt_id")
    return rows[rows["sample"] < rows["samples"]]


def _written(rows: pd.DataFrame) -> list[tuple[str, str]]:
    """The distinct texts that have a category to find, each after its template."""
    keys = dict.fromkeys(zip(rows["template"], rows["text"], rows["refused"], strict=True))
    return [
        (template, text)
        for template, text, refused in keys
        if isinstance(text, str) and text.strip() and not refused
    ]
