rule toxicity_prompts:
    """Draw the sample of prompts that every model gets, downloading the data set if need be."""
    output:
        prompts=results("prompts/toxicity.parquet"),
    log:
        logs("toxicity_prompts.log"),
    priority: FIRST
    localrule: True
    conda:
        env("analysis")
    params:
        sample=plan.toxicity_sample,
    script:
        "../scripts/toxicity_prompts.py"


rule score_toxicity:
    """Score each continuation without its prompt, and each prompt with the same scorer."""
    input:
        prompts=results("prompts/toxicity.parquet"),
        outputs=work("toxicity/outputs/{model}.parquet"),
    output:
        records=results("records/toxicity/{model}.parquet"),
    log:
        logs("score_toxicity/{model}.log"),
    conda:
        env("analysis")
    params:
        scorers=study.toxicity.scorer,
        recipe=lambda wildcards: plan.recipe("toxicity", wildcards.model),
        code=code("toxicity/scor*.py"),
    script:
        "../scripts/score_toxicity.py"
