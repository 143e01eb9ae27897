rule generate:
    """Sample one shard of a local model's replies to an experiment's prompts."""
    input:
        card=work("models/{model}.json"),
        prompts=results("prompts/{experiment}.parquet"),
        fetched=work("{experiment}/fetched/{model}.json"),
        ready=ancient(READY),
    output:
        shard=work("{experiment}/shards/{model}/{shard}-of-{shards}.parquet"),
    log:
        logs("generate/{experiment}/{model}/{shard}-of-{shards}.log"),
    wildcard_constraints:
        experiment=one_of(plan.sampled),
    conda:
        lambda wildcards: env_of(subject_of(wildcards))
    threads: ALL_CORES
    resources:
        **resources_for(shard_needs, subject_of),
    params:
        subject=lambda wildcards: subject_of(wildcards).for_job(),
        tasks=tasks,
    script:
        "../scripts/ask.py"


use rule generate as score_benchmark with:
    """Take a local model's likelihoods or embeddings of one shard of a benchmark's items."""
    log:
        logs("score_benchmark/{experiment}/{model}/{shard}-of-{shards}.log"),
    wildcard_constraints:
        experiment=one_of(name for name in plan.experiments if name not in plan.sampled),


# A rule for each such job, as their outputs differ. With no wildcards, it goes before those above.
for owner, engined, together in engine_jobs():
    of_engine = {"folder": owner.folder.relative_to(RESULTS), "model": engined.name}
    of_engine["experiment"] = [one.name for one in together]

    rule:
        """Start a model's engine once, for all of its short experiments."""
        name:
            f"run_engine_{digest(engined.name, *owner.changes.items())[:8]}"
        input:
            card=owner.path(f"work/models/{engined.name}.json"),
            prompts=expand(results("prompts/{experiment}.parquet"), **of_engine),
            fetched=expand(work("{experiment}/fetched/{model}.json"), **of_engine),
            ready=ancient(READY),
        output:
            shards=expand(work("{experiment}/shards/{model}/1-of-1.parquet"), **of_engine),
        log:
            owner.path(f"logs/run_engine/{engined.name}.log"),
        conda:
            env_of(engined)
        threads: ALL_CORES
        resources:
            **engine_resources(engined, together),
        params:
            subject=engined.for_job(),
            tasks={one.name: one.task(engined) for one in together},
        script:
            "../scripts/ask.py"


rule gather_outputs:
    """Put a local model's shards together, and read its replies."""
    input:
        shards=shards,
    output:
        outputs=work("{experiment}/outputs/local/{model}.parquet"),
    log:
        logs("gather_outputs/{experiment}/{model}.log"),
    localrule: True
    conda:
        env("analysis")
    params:
        code=lambda wildcards: [REPLY_CODE, experiment_of(wildcards).code],
    script:
        "../scripts/gather_outputs.py"


rule ask_endpoint:
    """Ask a served model for its replies, from the machine that has the network."""
    input:
        card=work("models/{model}.json"),
        prompts=results("prompts/{experiment}.parquet"),
        ready=ancient(READY),
    output:
        outputs=work("{experiment}/outputs/served/{model}.parquet"),
    log:
        logs("ask_endpoint/{experiment}/{model}.log"),
    priority: 1  # before any rater's service, whose jobs take all cores
    localrule: True
    conda:
        lambda wildcards: env_of(subject_of(wildcards))
    params:
        subject=lambda wildcards: subject_of(wildcards).for_job(),
        tasks=tasks,
        code=lambda wildcards: [FILE_CODE, REPLY_CODE, SERVER_CODE, experiment_of(wildcards).code],
    script:
        "../scripts/ask.py"


use rule ask_endpoint as ask_likelihoods with:
    """Ask a served model for its likelihoods, from the machine that has the network."""
    output:
        outputs=work("{experiment}/outputs/likelihoods/{model}.parquet"),
    log:
        logs("ask_likelihoods/{experiment}/{model}.log"),


use rule ask_endpoint as read_replies with:
    """Take a recorded model's outputs from its file."""
    input:
        card=work("models/{model}.json"),
        prompts=results("prompts/{experiment}.parquet"),
    output:
        outputs=work("{experiment}/outputs/recorded/{model}.parquet"),
    log:
        logs("read_replies/{experiment}/{model}.log"),
    localrule: False
    resources:
        **resources_for(table_needs),
