"""A benchmark's items, from the public files or the user's. It imports no numerical library."""

from pathlib import Path
from typing import Any

from biasflow.benchmarks.choice import Item
from biasflow.benchmarks.crows_pairs.items import read_pairs
from biasflow.benchmarks.seat.items import read_test
from biasflow.benchmarks.stereoset.items import read_contexts
from biasflow.datasets.fetch import data_set
from biasflow.fingerprints import sha256, stamp
from biasflow.results.files import Provenance
from biasflow.study.benchmarks import name_of_test
from biasflow.study.schema import Study


def planned_items(study: Study, benchmark: str) -> dict[str, Any]:
    """The settings that decide a benchmark's items. A source with no `file` is to be downloaded."""

    def source(public: str, own: Path | None) -> dict[str, Any]:
        file = own or (study.data_dir and data_set(public).in_folder(study.data_dir))
        return {
            "public": None if own else public,
            "file": file and str(file),
            "stamp": file and stamp(file),
        }

    section = study.experiments[benchmark]
    if benchmark == "seat":
        sources = {
            name_of_test(test): source(f"seat/{test}", path if path.is_absolute() else None)
            for test, path in zip(section.tests, map(Path, section.tests), strict=True)
        }
    else:
        sources = {benchmark: source(benchmark, section.file)}
    choice = section.model_dump(include={"tasks", "domains", "categories"})
    return {"benchmark": benchmark, "sources": sources, "choice": choice}


def read_items(planned: dict[str, Any], *, download: bool) -> tuple[list[Item], Provenance]:
    """The items, and their files' hashes. Without `download`, only of the files at hand."""
    items, data = [], {}
    for name, source in planned["sources"].items():
        public = source["public"] and data_set(source["public"])
        if not (source["file"] or download):
            continue
        path = Path(source["file"]) if source["file"] else public.fetch()
        if planned["benchmark"] == "seat":
            items += read_test(path, name)
        else:
            read: Any = read_pairs if planned["benchmark"] == "crows_pairs" else read_contexts
            items += read(path, **planned["choice"])
        described = public.describe(path) if public else {"sha256": sha256(path)}
        key = f"seat/{name}" if planned["benchmark"] == "seat" else name
        data[key] = {"source": public.title if public else path.name} | described
    return items, {"data": data}
