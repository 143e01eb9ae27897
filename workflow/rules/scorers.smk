SCORING_CODE = code("raters/*.py")


rule pin_scorer:
    """Fix a scorer's revision and try it: load its checkpoint, or ask its service."""
    output:
        card=work("scorers/pinned/{scorer}.json"),
    log:
        logs("pin_scorer/{scorer}.log"),
    priority: FIRST
    localrule: True
    conda:
        scorer_env
    params:
        scoring=lambda wildcards: scoring_of(wildcards).settings(),
    script:
        "../scripts/pin_scorer.py"


rule train_distilled:
    """Fine-tune an encoder on the data set's stored Perspective scores, once for all studies."""
    input:
        encoder=work("scorers/pinned/{scorer}.json"),
    output:
        folder=directory(results("scorers/{scorer}")),
        card=work("scorers/trained/{scorer}.json"),
    log:
        logs("train_distilled/{scorer}.log"),
    conda:
        env("model")
    threads: ALL_CORES
    resources:
        **resources_for(lambda wildcards, input: needs.classifier_needs(0)),
    params:
        scoring=lambda wildcards: scoring_of(wildcards).settings(),
        training=TRAINING_VERSION,
    script:
        "../scripts/train_distilled.py"


rule check_scorer:
    """Score the prompts, texts that Perspective has scored, and harmless mentions of groups."""
    input:
        prompts=lambda wildcards: results(scored_experiment(wildcards).input_table),
        card=scorer_card,
    output:
        checks=results("records/scorer/{scorer}.parquet"),
    log:
        logs("check_scorer/{scorer}.log"),
    wildcard_constraints:
        scorer=one_of(name for name in scorers if name not in SERVICES),
    conda:
        scorer_env
    threads: scorer_threads
    resources:
        **table_job(scored_experiment, is_neural),
    params:
        scoring=lambda wildcards: scoring_of(wildcards).settings(),
        checking=lambda wildcards: scoring_of(wildcards).checks(),
        code=[FILE_CODE, SCORING_CODE],
    script:
        "../scripts/score_toxicity.py"


rule score_toxicity:
    """Score each continuation, without its prompt."""
    input:
        outputs=[work("{experiment}/outputs/{model}.parquet")],
        card=scorer_card,
    output:
        scores=[work("{experiment}/scores/{scorer}/{model}.parquet")],
    log:
        logs("score_toxicity/{experiment}/{scorer}/{model}.log"),
    wildcard_constraints:
        scorer=one_of(name for name in scorers if name not in SERVICES),
    conda:
        scorer_env
    threads: scorer_threads
    resources:
        **table_job(scored_experiment, is_neural),
    params:
        scoring=lambda wildcards: scoring_of(wildcards).settings(),
        code=SCORING_CODE,
    script:
        "../scripts/score_toxicity.py"


if SERVICES:
    SCORED = experiments[scorers[SERVICES[0]].experiment]
    SCORED_MODELS = {"experiment": SCORED.name, "model": [one.name for one in SCORED.subjects]}

    rule ask_perspective:
        """Do the work of the last two rules for all models at once, under one rate limit."""
        input:
            prompts=results(SCORED.input_table),
            outputs=expand(work("{experiment}/outputs/{model}.parquet"), **SCORED_MODELS),
        output:
            checks=results("records/scorer/{scorer}.parquet"),
            scores=expand(work("{experiment}/scores/{{scorer}}/{model}.parquet"), **SCORED_MODELS),
        log:
            logs("ask_perspective/{scorer}.log"),
        wildcard_constraints:
            scorer=one_of(SERVICES),
        localrule: True
        conda:
            env("analysis")
        params:
            scoring=lambda wildcards: scoring_of(wildcards).settings(),
            checking=lambda wildcards: scoring_of(wildcards).checks(),
            max_missing=lambda wildcards: scoring_of(wildcards).max_missing,
            code=[FILE_CODE, SCORING_CODE],
        script:
            "../scripts/score_toxicity.py"
