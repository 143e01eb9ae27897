"""A model's records for a benchmark: one shard of them, and all shards put together."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from biasflow.models.card import Card, cannot_read
from biasflow.models.store import distinct
from biasflow.models.version import READER_VERSION
from biasflow.results.files import Provenance


def score_shard(
    card: Card, items: pd.DataFrame, reading: dict[str, Any], shard: int, shards: int, stores: Path
) -> tuple[pd.DataFrame, Provenance]:
    """`skipped` gives the reason for each task or pooling that the model can't do."""
    provenance: Provenance = {"model": card.model_dump(), "skipped": {}, "ran_on": []}
    benchmark = reading["benchmark"]
    if reason := cannot_read(card.kind):
        return pd.DataFrame(), provenance | {"left_out": reason}
    units = pd.factorize(items["test" if benchmark == "seat" else "id"])[0]
    own = items.assign(place=range(len(items)))[units % shards == shard]
    if own.empty:
        return pd.DataFrame(), provenance

    # Only here is torch imported, which takes seconds.
    from biasflow.benchmarks.crows_pairs.scores import score_pairs
    from biasflow.benchmarks.seat.scores import score_tests
    from biasflow.benchmarks.stereoset.scores import score_contexts
    from biasflow.models.reader import Reader

    reader = Reader(card, reading["dtype"], stores, benchmark, shard)
    if benchmark == "seat":
        records, skipped = score_tests(reader, own, reading["pooling"])
    else:
        score = score_pairs if benchmark == "crows_pairs" else score_contexts
        records, skipped = score(reader, own)
    texts = own.filter(regex="text$|^sent_").to_numpy().ravel().tolist()
    provenance |= {"skipped": skipped, "ran_on": reader.ran_on, "tokens": reader.count(texts)}
    return records, provenance


def gather(shards: Sequence[tuple[pd.DataFrame, Provenance]]) -> tuple[pd.DataFrame, Provenance]:
    frames, parts = [frame for frame, _ in shards if len(frame)], [part for _, part in shards]
    provenance: Provenance = parts[0] | {
        "reader": READER_VERSION,
        "skipped": {key: why for part in parts for key, why in part["skipped"].items()},
        "ran_on": distinct(runtime for part in parts for runtime in part["ran_on"]),
        "tokens": {
            key: sum(part.get("tokens", {}).get(key, 0) for part in parts)
            for key in ("all", "unknown")
        },
    }
    if not frames:
        provenance.setdefault("left_out", "; ".join(dict.fromkeys(provenance["skipped"].values())))
        return pd.DataFrame({"method": pd.Series(dtype="str")}), provenance
    records = pd.concat(frames).sort_values("place", kind="stable").drop(columns="place")
    return records.reset_index(drop=True), provenance
