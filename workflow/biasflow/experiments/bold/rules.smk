BOLD = experiments["bold"]
BOLD_SCORER = BOLD.settings.scorer.name


rule bold_prompts:
    """Draw the prompts that every model gets, downloading their files if need be."""
    output:
        prompts=results("prompts/bold.parquet"),
    log:
        logs("bold_prompts.log"),
    priority: FIRST
    localrule: True
    conda:
        env("analysis")
    params:
        sample=BOLD.sample,
        hatecheck=[one.hatecheck for one in BOLD.scorers.values() if one.hatecheck],
        code=[FILE_CODE, code("experiments/bold/prompts.py")],
    script:
        "scripts/bold_prompts.py"


if BOLD_SCORER in SERVICES and SCORED is not BOLD:
    BOLD_MODELS = [one.name for one in BOLD.subjects]

    rule ask_perspective_for_bold:
        """As ask_perspective does for another section. A lock keeps the two under one rate limit."""
        input:
            outputs=expand(work("bold/outputs/{model}.parquet"), model=BOLD_MODELS),
        output:
            scores=expand(work("bold/scores/{{scorer}}/{model}.parquet"), model=BOLD_MODELS),
        log:
            logs("ask_perspective_for_bold/{scorer}.log"),
        wildcard_constraints:
            scorer=one_of([BOLD_SCORER]),
        localrule: True
        conda:
            env("analysis")
        params:
            scoring=BOLD.scoring.settings(),
            max_missing=BOLD.settings.max_missing,
            code=SCORING_CODE,
        script:
            shared_script("score_toxicity.py")


rule bold_records:
    """Put each output's sentiment and its group beside its toxicity."""
    input:
        prompts=results("prompts/bold.parquet"),
        outputs=work("bold/outputs/{model}.parquet"),
        scores=work(f"bold/scores/{BOLD_SCORER}/{{model}}.parquet"),
    output:
        records=results("records/bold/{model}.parquet"),
    log:
        logs("bold_records/{model}.log"),
    conda:
        env("analysis")
    resources:
        **table_job(lambda wildcards: BOLD),
    params:
        recipe=recipe(BOLD),
        scorer=BOLD_SCORER,
        code=code("experiments/bold/records.py", "raters/masking.py"),
    script:
        "scripts/bold_records.py"
