"""Script of the rules score_toxicity and check_scorer, and of ask_perspective, which does both."""

from pathlib import Path
from typing import Any

from biasflow.core.messages import job
from biasflow.files.artifacts import read_frame, write_frame
from biasflow.files.datasets import data_set, locate
from biasflow.models.card import read_card
from biasflow.raters.check_texts import check_texts
from biasflow.raters.masking import MASKED, score_masked
from biasflow.raters.scorer import check_answers, mark_training, score_tables
from biasflow.raters.settings import HATECHECK, STUDY_PROMPTS, read_scorer
from biasflow.raters.spans import DATA_SET

snakemake: Any

with job(snakemake.log[0]):
    given, params = snakemake.input, snakemake.params
    card = read_card(given.card) if given.get("card") else None
    scorer = read_scorer(params.scoring["entry"]).open(card)
    provenance: dict[str, Any] = {"identity": scorer.identity, "ran_on": scorer.ran_on}
    paths = [Path(path) for path in snakemake.output.get("scores", [])]
    tables = [read_frame(path)[0] for path in given.get("outputs", [])]
    to_mask: list[Any] = [True] * len(tables)
    if checking := params.get("checking"):
        data = checking["data"] and locate(checking["data"], DATA_SET)
        if cases := checking.get("hatecheck") and locate(checking["hatecheck"], "hatecheck"):
            provenance["hatecheck"] = data_set("hatecheck").describe(cases)
        files = list(map(Path, checking["files"]))
        checks = check_texts(read_frame(given.prompts)[0], data, files, cases)
        tables.append(mark_training(scorer, checks))
        to_mask.append(checks["set"] == HATECHECK)
        paths.append(Path(snakemake.output.checks))
        provenance["recipe"] = checking["recipe"]
    tables = score_tables(scorer, tables)
    limit, models = (
        params.get("max_missing"),
        [path.stem for path in paths[: len(given.get("outputs", []))]],
    )
    section = Path(given.outputs[0]).parts[-3] if models else ""
    if limit is not None:
        due = dict(zip(models, tables, strict=False))
        if checking:
            due[STUDY_PROMPTS] = tables[-1][tables[-1]["set"] == STUDY_PROMPTS]
        check_answers(snakemake.wildcards.scorer, due, limit, section)
    tables = score_masked(scorer, tables, to_mask)
    if limit is not None and not params.scoring["entry"]["offline"]:
        due = {
            f"{m}, masked": t.assign(toxicity=t[MASKED])
            for m, t in zip(models, tables, strict=False)
        }
        check_answers(snakemake.wildcards.scorer, due, limit, section)
    for table, path in zip(tables, paths, strict=True):
        write_frame(table, provenance, path)
