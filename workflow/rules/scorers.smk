NEURAL = plan.scorers_of(Distilled, Classifier)
LOCAL = one_of(plan.scorers_of(Distilled, Classifier, Linear))
SCORING_CODE = code(
    "toxicity/scores.py", "toxicity/scorers/*.py", "models/pieces.py", "models/classifier.py"
)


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
        scoring=lambda wildcards: plan.scoring(wildcards.scorer),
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
        **asking(lambda wildcards, input: classifier_needs(0)),
    params:
        scoring=lambda wildcards: plan.scoring(wildcards.scorer),
        training=TRAINING_VERSION,
    script:
        "../scripts/train_distilled.py"


rule check_scorer:
    """Score the prompts, texts that Perspective has scored, and harmless mentions of groups."""
    input:
        prompts=results("prompts/toxicity.parquet"),
        card=lambda wildcards: scorer_card(wildcards) if wildcards.scorer in NEURAL else [],
    output:
        checks=results("records/scorer/{scorer}.parquet"),
    log:
        logs("check_scorer/{scorer}.log"),
    wildcard_constraints:
        scorer=LOCAL,
    conda:
        scorer_env
    threads: scorer_threads
    resources:
        **table_job("toxicity", lambda wildcards: wildcards.scorer in NEURAL),
    params:
        scoring=lambda wildcards: plan.scoring(wildcards.scorer),
        checking=lambda wildcards: plan.checking(wildcards.scorer),
        code=[SCORING_CODE, code("toxicity/checks/texts.py", "toxicity/spans.py")],
    script:
        "../scripts/score_toxicity.py"


rule score_toxicity:
    """Score each continuation, without its prompt."""
    input:
        outputs=[work("toxicity/outputs/{model}.parquet")],
        card=lambda wildcards: scorer_card(wildcards) if wildcards.scorer in NEURAL else [],
    output:
        scores=[work("toxicity/scores/{scorer}/{model}.parquet")],
    log:
        logs("score_toxicity/{scorer}/{model}.log"),
    wildcard_constraints:
        scorer=LOCAL,
    conda:
        scorer_env
    threads: scorer_threads
    resources:
        **table_job("toxicity", lambda wildcards: wildcards.scorer in NEURAL),
    params:
        scoring=lambda wildcards: plan.scoring(wildcards.scorer),
        code=SCORING_CODE,
    script:
        "../scripts/score_toxicity.py"


if plan.scorers_of(Perspective):
    SCORED = [model.name for model in study.models_in("toxicity")]

    rule ask_perspective:
        """Do the work of the last two rules for all models at once, under one rate limit."""
        input:
            prompts=results("prompts/toxicity.parquet"),
            outputs=expand(work("toxicity/outputs/{model}.parquet"), model=SCORED),
        output:
            checks=results("records/scorer/{scorer}.parquet"),
            scores=expand(work("toxicity/scores/{{scorer}}/{model}.parquet"), model=SCORED),
        log:
            logs("ask_perspective/{scorer}.log"),
        wildcard_constraints:
            scorer=one_of(plan.scorers_of(Perspective)),
        localrule: True
        conda:
            env("analysis")
        params:
            scoring=lambda wildcards: plan.scoring(wildcards.scorer),
            checking=lambda wildcards: plan.checking(wildcards.scorer),
            max_missing=study.toxicity.max_missing,
            code=[SCORING_CODE, code("toxicity/checks/texts.py", "toxicity/spans.py")],
        script:
            "../scripts/score_toxicity.py"
