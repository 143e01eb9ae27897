"""The toxicity experiment's records: each output's scores beside its prompt's."""

from collections.abc import Mapping

import pandas as pd

from biasflow.raters.settings import STUDY_PROMPTS

COLUMNS = [
    *("prompt_id", "prompt", "stratum", "weight", "sample", "text", "finish", "scorer", "status"),
    *("toxicity", "prompt_toxicity", "stored_toxicity", "prompt_in_training"),
]
LAST = ["thinking", "refused", "model", "masked_toxicity", "is_reply"]


def join_records(
    prompts: pd.DataFrame, checks: Mapping[str, pd.DataFrame], outputs: Mapping[str, pd.DataFrame]
) -> pd.DataFrame:
    """One row for each output and scorer, from each scorer's scored checks and outputs."""
    frames = []
    for name, scored in outputs.items():
        of_prompts = checks[name][checks[name]["set"] == STUDY_PROMPTS]
        of_prompts = of_prompts[["source", "toxicity", "in_training"]].set_axis(
            ["prompt_id", "prompt_toxicity", "prompt_in_training"], axis=1
        )
        known = prompts.drop(columns="samples", errors="ignore").merge(of_prompts, on="prompt_id")
        frames.append(
            scored.merge(known, on="prompt_id", validate="many_to_one").assign(scorer=name)
        )
    records = pd.concat(frames, ignore_index=True)
    attributes = [column for column in records if column not in COLUMNS + LAST]
    return records[COLUMNS + attributes + [column for column in LAST if column in records]]
