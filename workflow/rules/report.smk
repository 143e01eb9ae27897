rule make_records:
    """Put a model's outputs beside their prompts and ratings, and add the experiment's own."""
    input:
        prompts=results("prompts/{experiment}.parquet"),
        outputs=outputs,
        ratings=ratings,
        checks=lambda wildcards: [
            results(f"records/scorer/{name}.parquet") for name in checked_scorers(wildcards)
        ],
    output:
        records=results("records/{experiment}/{model}.parquet"),
    log:
        logs("make_records/{experiment}/{model}.log"),
    conda:
        env("analysis")
    resources:
        **resources_for(table_needs),
    params:
        settings=lambda wildcards: experiment_of(wildcards).record_settings(),
        recipe=lambda wildcards: experiment_of(wildcards).recipe(subject_of(wildcards)),
        code=lambda wildcards: [FILE_CODE, REPLY_CODE, experiment_of(wildcards).code],
    script:
        "../scripts/make_records.py"


rule share:
    """Copy a pin or a file of records from an earlier specification that has the same."""
    input:
        original=lambda wildcards: SHARED[wildcards.file],
    output:
        copied=plan.path("{file}"),
    log:
        plan.path("logs/share/{file}.log"),
    wildcard_constraints:
        file=one_of(SHARED),
    priority: FIRST
    localrule: True
    conda:
        env("analysis")
    shell:
        "cp {input.original:q} {output.copied:q} 2> {log:q}"


ruleorder: share > pin_model > pin_rater > train_distilled > check_service > check_scorer > make_records


rule report:
    """Compute the metrics and tests from the records, and present them."""
    input:
        records=in_all_plans(lambda one: one.records),
        intent=in_all_plans(lambda one: [INTENT]),
        plan=plan.path("work/plan.txt"),
    output:
        page=report(plan.path("report.html"), caption="../report/page.rst", category="Report"),
        tidy=report(
            [plan.path("metrics.csv"), plan.path("comparisons.csv")],
            caption="../report/tidy.rst",
            category="Report",
        ),
        # Copies, since Snakemake deletes such a folder whole, and users add files to the real ones.
        figures=report(
            directory(plan.path("work/figures")),
            patterns=["{name}.png"],
            caption="../report/figure.rst",
            category="Figures",
        ),
        tables=report(
            directory(plan.path("work/tables")),
            patterns=["{name}.csv"],
            caption="../report/table.rst",
            category="Tables",
        ),
        manifests=in_all_plans(lambda one: ["manifest.json"]),
        texts=[plan.path(file) for file in ("summary.txt", "methods.tex", "references.bib")],
        sweep=plan.path(SWEEP_TABLE) if plan.sweep else [],
        others=[plan.path(file) for one in plan.experiments.values() for file in one.report_files],
    log:
        plan.path("logs/report.log"),
    conda:
        env("analysis")
    resources:
        **resources_for(report_needs),
    params:
        code=code("**/*.py", "report/templates/*"),
        added=plan.added_records(),
    script:
        "../scripts/report.py"


rule check:
    """Fail unless every model has passed every requirement of the bias tests. All results stay."""
    input:
        page=plan.path("report.html"),
    log:
        plan.path("logs/check.log"),
    localrule: True
    conda:
        env("analysis")
    script:
        "../scripts/check.py"
