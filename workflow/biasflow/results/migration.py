"""Results of earlier formats in the shape of today's. It is done in memory, as they are opened.

Format 2 added lineage, sources, masked scores, and the reading of thinking and refusals.
Format 3 stores every key of an intent and of its study, changed the files of audits, and notes
whether a model replied and which part of an output was classified.

A run with a single target leaves records of two formats in one folder, so each file is migrated
by what it lacks.
"""

import math
from typing import TYPE_CHECKING, Any

from biasflow.core.sentences import first_sentence
from biasflow.files.artifacts import Provenance
from biasflow.models.model import Reply
from biasflow.models.reading.language import FOREIGN_SHARE
from biasflow.models.reading.reply import read_reply

if TYPE_CHECKING:
    import pandas as pd

_UNREAD = (
    "These records are of format 1, in which thinking and refusals were measured as answers. "
    "Refusals are counted now, but keep their score and category. Run the study again to read "
    "them apart; stored outputs are reused"
)
_FOREIGN = (
    "Some of {}'s outputs seem not to be in English, and were measured as if they were. Run the "
    "study again to have them read in their language, or left out; stored outputs are reused"
)


def has_lineage(intent: dict[str, Any]) -> bool:
    """Whether a folder's files can be checked against their hashes."""
    return bool(intent["format_version"] > 1)


def migrate_provenance(provenance: Provenance) -> Provenance:
    """Replies that were never read, or read in the wrong language, get a remark for the report."""
    remarks = list(provenance.get("remarks", []))
    has_replies = "decoding" in provenance or "repeats_prompts" in provenance
    if has_replies and "reading" not in provenance:
        remarks = [_UNREAD]
    foreign, sampled = provenance.get("reading", {}).get("not_english", (0, 0))
    if foreign > FOREIGN_SHARE * sampled:
        remarks.append(_FOREIGN.format(provenance["model"]["name"]))
    added: Provenance = {"remarks": remarks} if remarks else {}
    if "decoding" in provenance and "replies" not in provenance:
        served, runs = provenance.get("served") or {}, provenance.get("ran_on", [])
        chat = served.get("api") == "chat" or any(run.get("chat_template") for run in runs)
        chat = chat or provenance.get("ollama") or provenance["model"]["kind"] == "seq2seq"
        added["replies"] = bool(chat and "prefill" not in provenance)
    return provenance | added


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
    if "matched" in records and "read" not in records:
        first = records["text"].map(
            lambda text: text[: first_sentence(text)[1]], na_action="ignore"
        )
        records["read"] = first.astype("str")
    return records
