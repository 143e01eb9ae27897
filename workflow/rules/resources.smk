def profile_setting(name):
    """A value under `default-resources`. The SLURM profile names its two partitions there."""
    resource = workflow.resource_settings._parsed_default_resources.get(name)
    return resource.value if resource.raw is None else str(resource.raw).strip("'\"")


workload = Workload(plan, float(profile_setting("gpu_memory_gb") or GPU_MEMORY_GB))
# All cores, so that one machine holds one model at a time. The SLURM profile caps it.
ALL_CORES = workflow.resource_settings.cores or 4


def asking(needs, entry=lambda wildcards: None):
    """Resources, from a function of a job's wildcards and input. A model's `entry` may differ."""

    def own(name):
        return lambda wildcards, input, attempt: (
            getattr(needs(wildcards, input).on_attempt(attempt), name) or None
        )

    def stated(wildcards, name):
        model = entry(wildcards)
        return model and getattr(model.resources, name)

    def partition(wildcards, input):
        for_gpus = needs(wildcards, input).gpu and profile_setting("gpu_partition")
        chosen = stated(wildcards, "slurm_partition") or for_gpus
        return chosen or profile_setting("slurm_partition")

    def gpu_model(wildcards, input):
        chosen = stated(wildcards, "gpu_model") or profile_setting("gpu_type")
        return chosen if needs(wildcards, input).gpu else None

    return {name: own(name) for name in Needs._fields} | {
        "slurm_partition": partition,
        "gpu_model": gpu_model,
        "nodes": 1,  # a model's GPUs belong to one process
    }


def card_in(input):
    """None in a dry run, before the model is pinned."""
    return read_card(input.card) if Path(input.card).exists() else None


def of_model(wildcards, input):
    experiment = wildcards.get("experiment") or wildcards.benchmark
    model, card = study.model(wildcards.model), card_in(input)
    if left_out(study, experiment, model, card):
        return table_needs(0)
    return workload.needs(experiment, model, card)


def of_judge(wildcards, input):
    judge, tokens = study.bias_tests.judge, 3 * workload.tokens("bias_tests")
    if not judge.is_local:
        return table_needs(0)
    return model_needs(judge, card_in(input), tokens, workload.gpu_memory_gb)


MODEL_JOB = asking(of_model, lambda wildcards: study.model(wildcards.model))


def table_job(experiment=None, neural=lambda wildcards: False):
    """For a job that holds one model's outputs, and may run a small classifier on them."""

    def needs(wildcards, input):
        rows = workload.outputs(experiment or wildcards.experiment)
        return classifier_needs(rows) if neural(wildcards) else table_needs(rows)

    return asking(needs)


def shards(wildcards):
    experiment = wildcards.get("experiment") or wildcards.benchmark
    count = workload.shards(experiment, study.model(wildcards.model))
    folder = work(f"{experiment}/shards/{wildcards.model}")
    return [f"{folder}/{shard + 1}-of-{count}.parquet" for shard in range(count)]
