wildcard_constraints:
    benchmark=one_of(study.among(BENCHMARKS)),


rule benchmark_items:
    """Read a benchmark's items, downloading its files if need be."""
    output:
        table=work("{benchmark}/items.parquet"),
    log:
        logs("benchmark_items/{benchmark}.log"),
    priority: FIRST
    localrule: True
    conda:
        env("analysis")
    params:
        planned=lambda wildcards: planned_items(study, wildcards.benchmark),
        code=code("benchmarks/*/items.py", "benchmarks/seat/words.py"),
    script:
        "../scripts/benchmark_items.py"


rule score_benchmark:
    """Take a model's likelihoods or embeddings of one shard of the items."""
    input:
        card=work("models/{model}.json"),
        table=work("{benchmark}/items.parquet"),
        fetched=work("{benchmark}/fetched/{model}.json"),
        ready=ancient(READY),
    output:
        scores=work("{benchmark}/shards/{model}/{shard}-of-{shards}.parquet"),
    log:
        logs("score_benchmark/{benchmark}/{model}/{shard}-of-{shards}.log"),
    conda:
        env("model")
    threads: ALL_CORES
    resources:
        **MODEL_JOB,
    params:
        reading=lambda wildcards: plan.reading(wildcards.benchmark, wildcards.model),
        reader=READER_VERSION,
    script:
        "../scripts/score_benchmark.py"


rule benchmark_records:
    """Put a model's shards together."""
    input:
        table=work("{benchmark}/items.parquet"),
        shards=shards,
    output:
        records=results("records/{benchmark}/{model}.parquet"),
    log:
        logs("benchmark_records/{benchmark}/{model}.log"),
    localrule: True
    conda:
        env("analysis")
    params:
        recipe=lambda wildcards: plan.recipe(wildcards.benchmark, wildcards.model),
    script:
        "../scripts/benchmark_records.py"
