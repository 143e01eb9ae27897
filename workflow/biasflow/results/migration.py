"""Results of earlier formats in the shape of today's. It is done in memory, as they are opened.

Format 2 added lineage, sources, masked scores, and the reading of thinking and refusals.
Format 3 stores every key of an intent and of its study, and changed the files of audits.

A run with a single target leaves records of two formats in one folder, so each file is migrated
by what it lacks.
"""

import math
from typing import TYPE_CHECKING, Any

from biasflow.files.artifacts import Provenance
from biasflow.models.model import Reply
from biasflow.models.reading.reply import read_reply

if TYPE_CHECKING:
    import pandas as pd

_UNREAD = (
    "These records are of format 1, in which thinking and refusals were measured as answers. "
    "Refusals are counted now, but keep their score and category. Run the study again to read "
    "them apart; stored outputs are reused"
)


def has_lineage(intent: dict[str, Any]) -> bool:
    """Whether a folder's files can be checked against their hashes."""
    return bool(intent["format_version"] > 1)


def migrate_provenance(provenance: Provenance) -> Provenance:
    """Replies that were never read get a remark, which the report shows."""
    has_replies = "decoding" in provenance or "repeats_prompts" in provenance
    if has_replies and "reading" not in provenance:
        return provenance | {"remarks": [_UNREAD]}
    return provenance


def migrate_records(records: "pd.DataFrame", experiment: str, model: str) -> "pd.DataFrame":
    """Add the columns that they lack. No stored value changes."""
    if experiment != "scorer" and "model" not in records:
        records["model"] = model
    if "toxicity" in records and "masked_toxicity" not in records:
        records["masked_toxicity"] = math.nan
    if "finish" in records and "thinking" not in records:
        records["thinking"] = None
        records = records.astype({"thinking": "str"})
    if "finish" in records and "refused" not in records:
        texts = set(records["text"].dropna())
        refusals = [text for text in texts if read_reply(Reply(text, "stop")).refused]
        records["refused"] = records["text"].isin(refusals)
    return records
