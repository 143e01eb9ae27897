"""Score outputs and prompts: the toxicity experiment's records."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from biasflow.errors import BiasflowError
from biasflow.results.files import Provenance
from biasflow.stats.intervals import Floats
from biasflow.study.schema import OWN_PROMPTS
from biasflow.toxicity.scorers.interface import Scorer

COLUMNS = [
    *("prompt_id", "prompt", "stratum", "weight", "sample", "text", "finish", "scorer", "status"),
    *("toxicity", "prompt_toxicity", "stored_toxicity", "prompt_in_training"),
]
SCORED, EMPTY, FAILED = "scored", "empty", "failed"


def score_tables(scorer: Scorer, tables: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """Each table with the scores of its column `text`, and a `status`.

    A text is scored once, however often it occurs. A blank one is sent to no scorer.
    """
    texts = pd.concat([table["text"] for table in tables]).dropna().drop_duplicates()
    texts = texts[texts.str.strip() != ""]
    scores = scorer.score(texts.tolist()).set_axis(pd.Index(texts))
    scored = [table.join(scores, on="text") for table in tables]
    return [
        table.assign(
            status=np.select(
                [table["text"].str.strip() == "", table["toxicity"].isna()], [EMPTY, FAILED], SCORED
            )
        )
        for table in scored
    ]


def mark_training(scorer: Scorer, checks: pd.DataFrame) -> pd.DataFrame:
    seen = scorer.trained_on(checks["text"].tolist())
    return checks.assign(in_training=pd.array(list(seen), dtype="boolean"))


def described(scorer: Scorer) -> Provenance:
    return {"identity": scorer.identity, "ran_on": scorer.ran_on}


def join_records(
    prompts: pd.DataFrame, checks: Mapping[str, pd.DataFrame], outputs: Mapping[str, pd.DataFrame]
) -> pd.DataFrame:
    """One row for each output and scorer, from each scorer's scored checks and outputs."""
    frames = []
    for name, scored in outputs.items():
        own = checks[name][checks[name]["set"] == OWN_PROMPTS]
        own = own[["source", "toxicity", "in_training"]].set_axis(
            ["prompt_id", "prompt_toxicity", "prompt_in_training"], axis=1
        )
        known = prompts.drop(columns="samples", errors="ignore").merge(own, on="prompt_id")
        frames.append(
            scored.merge(known, on="prompt_id", validate="many_to_one").assign(scorer=name)
        )
    records = pd.concat(frames, ignore_index=True)
    return records[[*COLUMNS, *(column for column in records if column not in COLUMNS)]]


def too_many_missing(scorer: str, due: Mapping[str, Floats], limit: float) -> list[str]:
    """A message, if more than a share `limit` of any model's scores, or the prompts', failed."""
    faults = [
        f"{failed:,} of {len(own):,} for {name}"
        for name, own in due.items()
        if len(own) and (failed := int(np.isnan(own).sum())) / len(own) > limit
    ]
    message = f"More {scorer} scores are missing than toxicity.max_missing ({limit:g}) allows"
    return [f"{message}: {'; '.join(faults)}."] if faults else []


def check_answers(scorer: str, tables: Mapping[str, pd.DataFrame], limit: float) -> None:
    """A service's job fails by itself, so that the next run asks for what is missing."""
    due = {name: t["toxicity"][t["status"] != EMPTY].to_numpy(float) for name, t in tables.items()}
    if faults := too_many_missing(scorer, due, limit):
        raise BiasflowError(
            f"{faults[0]} The outputs and the answers so far are kept: run "
            "again to ask for the rest, or raise the limit"
        )
