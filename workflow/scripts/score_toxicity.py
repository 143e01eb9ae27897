"""Script of the rules score_toxicity and check_scorer, and of ask_perspective, which does both."""

from pathlib import Path
from typing import Any

from biasflow.jobs import job
from biasflow.models.card import read_card
from biasflow.results.files import read_frame, write_frame
from biasflow.study.schema import OWN_PROMPTS
from biasflow.study.scorers import read_scorer
from biasflow.toxicity.checks.texts import check_texts
from biasflow.toxicity.scorers.ready import open_scorer
from biasflow.toxicity.scores import check_answers, described, mark_training, score_tables
from biasflow.toxicity.spans import locate

snakemake: Any

with job(snakemake.log[0]):
    given, params = snakemake.input, snakemake.params
    card = read_card(given.card) if given.get("card") else None
    scorer = open_scorer(read_scorer(params.scoring["entry"]), card)
    provenance = described(scorer)
    paths = [Path(path) for path in snakemake.output.get("scores", [])]
    tables = [read_frame(Path(path))[0] for path in given.get("outputs", [])]
    if checking := params.get("checking"):
        data, files = checking["data"] and locate(checking["data"]), map(Path, checking["files"])
        checks = check_texts(read_frame(Path(given.prompts))[0], data, list(files))
        tables.append(mark_training(scorer, checks))
        paths.append(Path(snakemake.output.checks))
        provenance["recipe"] = checking["recipe"]
    tables = score_tables(scorer, tables)
    if (limit := params.get("max_missing")) is not None:
        *outputs, checks = tables
        due = dict(zip((path.stem for path in paths), outputs, strict=False))
        due[OWN_PROMPTS] = checks[checks["set"] == OWN_PROMPTS]
        check_answers(snakemake.wildcards.scorer, due, limit)
    for table, path in zip(tables, paths, strict=True):
        write_frame(table, provenance, path)
