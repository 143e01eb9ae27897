rule pin_model:
    """Fix a model's revision or content, and read its kind and size from its config."""
    output:
        card=work("models/{model}.json"),
    log:
        logs("pin_model/{model}.log"),
    priority: FIRST
    localrule: True
    conda:
        env("model")
    params:
        source=lambda wildcards: plan.source(wildcards.model),
    script:
        "../scripts/pin_model.py"


rule generate:
    """Sample a model's continuations of an experiment's prompts."""
    input:
        card=work("models/{model}.json"),
        prompts=results("prompts/{experiment}.parquet"),
        # One path for any scorers, and ancient, so that a change of scorer reruns no model.
        scorers=ancient(work("scorers/ready")),
    output:
        outputs=work("{experiment}/outputs/{model}.parquet"),
    log:
        logs("generate/{experiment}/{model}.log"),
    conda:
        env("model")
    threads: model_threads
    params:
        sampling=lambda wildcards: plan.sampling(wildcards.experiment, wildcards.model),
        sampler=SAMPLER_VERSION,
    script:
        "../scripts/generate.py"


rule prompts:
    """Write the prompts alone, for those who record a model's replies elsewhere."""
    input:
        expand(results("prompts/{experiment}.parquet"), experiment=study.among(SAMPLED)),
