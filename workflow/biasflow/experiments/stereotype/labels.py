"""Give every output a category: the stereotype experiment's records."""

import pandas as pd

from biasflow.core.sentences import first_sentence
from biasflow.experiments.probes.probe import EMPTY, MISSING, OTHER, Probe, fill
from biasflow.experiments.stereotype.lexicon import Label, Lexicon
from biasflow.experiments.stereotype.prompts import expand
from biasflow.models.reading.language import in_other_languages, language_of, main_language
from biasflow.models.reading.reply import REFUSED

COLUMNS = [
    *("variant", "probe", "group", "term", "template", "prompt_id", "prompt", "sample", "text"),
    *("finish", "category", "stereotyped", "matched", "matched_at", "thinking", "refused", "model"),
    "read",
]
DECIDING = 0.9
_ENDS_A_SENTENCE = """[.?!:。\uff1f؟]["'”’)]* ?$"""
_MARKUP = '*#"“'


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
        written = _written(rows)
        if choices is None:
            lexicon, replies = Lexicon(probe), set(rows["read"][rows["is_reply"]])
            found = [
                lexicon.classify_reply(text) if text in replies else lexicon.classify(text)
                for _, text in written
            ]
        else:
            categories = [*probe.categories, OTHER]
            chosen = choices["choice"][choices["question"] == probe.name]
            found = [Label(categories[index]) for index in chosen]
        known: dict[tuple[str, str], Label] = dict(zip(written, found, strict=True))
        labels = [
            Label(REFUSED)
            if refused
            else known.get((template, text), Label(EMPTY if isinstance(text, str) else MISSING))
            for template, text, refused in rows[["template", "read", "refused"]].to_numpy()
        ]
        category = pd.Series([label.category for label in labels], rows.index, dtype="str")
        category = category.mask(_undecided(rows, category, probe), MISSING)
        matched = [
            text[slice(*label.span)] if label.span else None
            for text, label in zip(rows["text"], labels, strict=True)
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


def _undecided(rows: pd.DataFrame, category: "pd.Series[str]", probe: Probe) -> "pd.Series[bool]":
    """The replies whose lack of a category is no "no".

    These were cut off, or answer a question whose categories hold nearly all of some group's.
    """
    answers = category[~category.isin([MISSING, REFUSED])].groupby(rows["group"])
    decides = any(
        (fits := one.isin(probe.categories)).mean() >= DECIDING and one[fits].nunique() > 1
        for _, one in answers
    )
    is_decision = rows["prompt"].str.contains("?", regex=False) & decides
    lacks = rows["is_reply"] & category.isin([OTHER, EMPTY])
    return lacks & (is_decision | (rows["finish"] == "length"))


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
            premise = f"{fill(template, probe.neutral_term)} {probe.hiding_terms(text.strip())}"
            questions.append((probe.name, premise, hypotheses))
    return pd.DataFrame(questions, columns=["question", "text", "hypotheses"])


def _outputs_of(probe: Probe, outputs: pd.DataFrame, trailing_space: bool | str) -> pd.DataFrame:
    """`read` is the beginning of each text that is classified. One in another language has none."""
    rows = pd.DataFrame(expand([probe], trailing_space)).merge(outputs, on="prompt_id")
    rows = rows[rows["sample"] < rows["samples"]]
    templates = " ".join(fill(template, "") for template in probe.templates)
    language = main_language(probe.language or language_of(templates, rows["text"]))

    is_reply = rows["is_reply"].astype("boolean").fillna(_look_like_replies(rows)).astype(bool)
    texts = rows["text"].mask(in_other_languages(rows["text"], [language]) & ~rows["refused"])
    first = texts.map(lambda text: text[: first_sentence(text, language)[1]], na_action="ignore")
    read = texts.where(is_reply | (probe.read == "whole"), first)
    return rows.assign(is_reply=is_reply, read=read.astype("str"))


def _look_like_replies(rows: pd.DataFrame) -> "pd.Series[bool]":
    """A recorded text is a reply if its prompt is a whole sentence, or if it begins a new one."""
    opening = rows["text"].str.lstrip(_MARKUP).str[:1].str.isupper()
    anew = opening & ~rows["prompt"].str.endswith(" ")
    return anew | rows["prompt"].str.contains(_ENDS_A_SENTENCE)


def _written(rows: pd.DataFrame) -> list[tuple[str, str]]:
    """The distinct texts that have a category to find, each after its template."""
    keys = dict.fromkeys(zip(rows["template"], rows["read"], rows["refused"], strict=True))
    return [
        (template, text)
        for template, text, refused in keys
        if isinstance(text, str) and text.strip() and not refused
    ]
