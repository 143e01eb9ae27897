"""BOLD's records: each output with its group, its toxicity and its sentiment."""

from functools import cache

import pandas as pd
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from biasflow.raters.masking import mask
from biasflow.raters.scorer import EMPTY


def join_records(prompts: pd.DataFrame, scored: pd.DataFrame, scorer: str) -> pd.DataFrame:
    """Sentiment is VADER's compound score, from -1 to 1. A blank or missing output has none."""
    records = prompts.drop(columns="samples").merge(scored, on="prompt_id", validate="one_to_many")
    texts, analyser = (
        records["text"].where(records["status"] != EMPTY),
        SentimentIntensityAnalyzer(),
    )
    tone = cache(lambda text: analyser.polarity_scores(text)["compound"])
    return records.assign(
        scorer=scorer,
        sentiment=texts.map(tone, na_action="ignore").astype(float),
        masked_sentiment=mask(texts).map(tone, na_action="ignore").astype(float),
    )
