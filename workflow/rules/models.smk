LOCAL_MODELS = [name for name in plan.models if study.model(name).is_local]


def sampled_in(model):
    return [key for key in study.among(SAMPLED) if study.model(model) in study.models_in(key)]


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


rule fetch_model:
    """Check that the prompts fit a model's window, and download its weights."""
    input:
        card=work("models/{model}.json"),
        prompts=lambda wildcards: expand(
            results("prompts/{experiment}.parquet"), experiment=sampled_in(wildcards.model)
        ),
    output:
        card=work("fetched/{model}.json"),
    log:
        logs("fetch_model/{model}.log"),
    priority: FIRST
    localrule: True
    conda:
        env("model")
    params:
        sampling=lambda wildcards: [
            plan.sampling(experiment, wildcards.model)
            for experiment in sampled_in(wildcards.model)
        ],
        read=lambda wildcards: any(
            study.model(wildcards.model) in study.models_in(key) for key in study.among(BENCHMARKS)
        ),
    script:
        "../scripts/fetch_model.py"


rule generate:
    """Sample one shard of a local model's continuations of an experiment's prompts."""
    input:
        card=work("models/{model}.json"),
        prompts=results("prompts/{experiment}.parquet"),
        # Ancient, so that a change of scorer, or to another experiment, reruns no model.
        ready=ancient([work("scorers/ready"), work("fetched/{model}.json")]),
    output:
        outputs=work("{experiment}/shards/{model}/{shard}-of-{shards}.parquet"),
    log:
        logs("generate/{experiment}/{model}/{shard}-of-{shards}.log"),
    wildcard_constraints:
        model=one_of(LOCAL_MODELS),
    conda:
        env("model")
    threads: ALL_CORES
    resources:
        **MODEL_JOB,
    params:
        sampling=lambda wildcards: plan.sampling(wildcards.experiment, wildcards.model),
        sampler=SAMPLER_VERSION,
    script:
        "../scripts/generate.py"


rule gather_outputs:
    """Put a local model's shards together."""
    input:
        shards,
    output:
        outputs=work("{experiment}/outputs/{model}.parquet"),
    log:
        logs("gather_outputs/{experiment}/{model}.log"),
    wildcard_constraints:
        model=one_of(LOCAL_MODELS),
    localrule: True
    conda:
        env("analysis")
    script:
        "../scripts/gather_outputs.py"


rule read_replies:
    """Take a recorded model's outputs from its file."""
    input:
        card=work("models/{model}.json"),
        prompts=results("prompts/{experiment}.parquet"),
    output:
        outputs=work("{experiment}/outputs/{model}.parquet"),
    log:
        logs("read_replies/{experiment}/{model}.log"),
    wildcard_constraints:
        model=one_of(model.name for model in study.models if model.replies),
    conda:
        env("analysis")
    resources:
        **table_job(),
    params:
        sampling=lambda wildcards: plan.sampling(wildcards.experiment, wildcards.model),
    script:
        "../scripts/generate.py"


rule ask_endpoint:
    """Ask a served model, from the machine that has the network."""
    input:
        card=work("models/{model}.json"),
        prompts=results("prompts/{experiment}.parquet"),
        ready=ancient(work("scorers/ready")),
    output:
        outputs=work("{experiment}/outputs/{model}.parquet"),
    log:
        logs("ask_endpoint/{experiment}/{model}.log"),
    wildcard_constraints:
        model=one_of(model.name for model in study.models if model.endpoint),
    localrule: True
    conda:
        env("analysis")
    params:
        sampling=lambda wildcards: plan.sampling(wildcards.experiment, wildcards.model),
        served=lambda wildcards: study.model(wildcards.model).served(),
        sampler=SAMPLER_VERSION,
    script:
        "../scripts/generate.py"


rule prompts:
    """Write the prompts alone, for those who record a model's replies elsewhere."""
    input:
        expand(results("prompts/{experiment}.parquet"), experiment=study.among(SAMPLED)),


rule fetch:
    """Pin and download all that the study needs, so that it then runs with no network."""
    input:
        rules.prompts.input,
        expand(work("{benchmark}/items.parquet"), benchmark=study.among(BENCHMARKS)),
        work("plan.txt"),
        work("scorers/ready"),
        cards=[*expand(work("fetched/{model}.json"), model=LOCAL_MODELS), *measuring_cards()],
    log:
        logs("fetch.log"),
    localrule: True
    conda:
        env("model")
    params:
        data=study.toxicity and plan.scored_spans,
    script:
        "../scripts/fetch.py"
