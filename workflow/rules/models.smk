LOCAL_MODELS = [name for name in plan.models if study.model(name).is_local]
READY = work("ready")

# Only until the file exists. Behind an ancient input that is to be remade, Snakemake would overlook
# every job's own changes. On later runs the pins go first by their priority.
if not Path(READY).exists():

    rule get_ready:
        """Hold the models back until all that measures them is known to work."""
        input:
            measuring_cards(),
        output:
            touch(READY),
        priority: FIRST
        localrule: True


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
        prompts=lambda wildcards: (
            results(f"prompts/{wildcards.task}.parquet") if wildcards.task in SAMPLED else []
        ),
    output:
        card=work("{task}/fetched/{model}.json"),
    log:
        logs("fetch_model/{task}/{model}.log"),
    wildcard_constraints:
        task=one_of(study.experiments),
    priority: FIRST
    localrule: True
    conda:
        env("model")
    params:
        sampling=lambda wildcards: (
            plan.sampling(wildcards.task, wildcards.model) if wildcards.task in SAMPLED else None
        ),
    script:
        "../scripts/fetch_model.py"


rule generate:
    """Sample one shard of a local model's continuations of an experiment's prompts."""
    input:
        card=work("models/{model}.json"),
        prompts=results("prompts/{experiment}.parquet"),
        fetched=work("{experiment}/fetched/{model}.json"),
        ready=ancient(READY),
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
        ready=ancient(READY),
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
        cards=[*fetched_cards(), *measuring_cards()],
    log:
        logs("fetch.log"),
    localrule: True
    conda:
        env("model")
    params:
        data=study.toxicity and plan.scored_spans,
    script:
        "../scripts/fetch.py"
