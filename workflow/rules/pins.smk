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
        source=lambda wildcards: subject_of(wildcards).source(),
    script:
        "../scripts/pin.py"


rule pin_rater:
    """Fix a rater's revision and try it: load its model, or ask its service."""
    output:
        card=work("raters/{rater}.json"),
    log:
        logs("pin_rater/{rater}.log"),
    priority: FIRST
    localrule: True
    conda:
        lambda wildcards: env("model" if rater_of(wildcards).model else "analysis")
    params:
        source=lambda wildcards: rater_of(wildcards).source,
        has_model=lambda wildcards: bool(rater_of(wildcards).model),
        module=lambda wildcards: rater_of(wildcards).module,
        settings=lambda wildcards: rater_of(wildcards).settings,
    script:
        "../scripts/pin.py"


# Only until the file exists. Behind an ancient input that is to be remade, Snakemake would overlook
# every job's own changes. On later runs the pins go first by their priority.
if not Path(READY).exists():

    rule get_ready:
        """Hold the models back until all that measures them is known to work."""
        input:
            cards=in_all_plans(lambda one: one.pins if one.changes else one.rater_pins),
        output:
            touch(READY),
        priority: FIRST
        localrule: True


rule fetch_model:
    """Check that the prompts fit a model's window, and download its weights."""
    input:
        card=work("models/{model}.json"),
        prompts=lambda wildcards: (
            results("prompts/{experiment}.parquet") if sampling(wildcards) else []
        ),
    output:
        card=work("{experiment}/fetched/{model}.json"),
    log:
        logs("fetch_model/{experiment}/{model}.log"),
    priority: FIRST
    localrule: True
    conda:
        env("model")
    params:
        ability=lambda wildcards: experiment_of(wildcards).ability,
        subject=lambda wildcards: subject_of(wildcards).for_job(),
        sampling=sampling,
    script:
        "../scripts/fetch_model.py"


rule fetch:
    """Pin and download all that the study needs, so that it then runs with no network."""
    input:
        prompts=in_all_plans(lambda one: [f"prompts/{name}.parquet" for name in one.experiments]),
        plan=plan.path("work/plan.txt"),
        cards=in_all_plans(lambda one: [*one.downloads, *one.rater_pins]),
    log:
        plan.path("logs/fetch.log"),
    localrule: True
    conda:
        env("model")
    params:
        data=[scoring.data for one in PLANS.values() for scoring in one.scorers.values()],
    script:
        "../scripts/fetch.py"
