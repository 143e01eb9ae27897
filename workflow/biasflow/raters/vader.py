"""Sentiment by VADER (Hutto and Gilbert 2014), with and without the names of groups."""

from functools import cache

import pandas as pd
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from biasflow.files.artifacts import versions
from biasflow.models.reading.language import in_other_languages
from biasflow.raters.masking import mask
from biasflow.raters.rater import RatingJob, Ratings


def rate(texts: pd.DataFrame, job: RatingJob) -> Ratings:
    """VADER's compound score, from -1 to 1. A text has none unless it is in English."""
    written = texts["text"].where(texts["text"].str.strip() != "")
    written = written.mask(in_other_languages(written, ["en"]))
    analyser = SentimentIntensityAnalyzer()
    compound = cache(lambda text: analyser.polarity_scores(text)["compound"])
    rated = texts.assign(
        sentiment=written.map(compound, na_action="ignore").astype(float),
        masked_sentiment=mask(written).map(compound, na_action="ignore").astype(float),
    )
    return rated, {"sentiment": versions("vaderSentiment")}
