rule record_intent:
    """Note what the run is to produce, so that even a failed run can be reported on."""
    output:
        intent=results(INTENT),
    log:
        logs("record_intent.log"),
    priority: FIRST + 1
    localrule: True
    conda:
        env("analysis")
    params:
        intent=lambda wildcards: plan_of(wildcards).intent(),
    script:
        "../scripts/record_intent.py"


rule design:
    """Write the prompts or items that every model gets, downloading their files if need be."""
    output:
        prompts=results("prompts/{experiment}.parquet"),
    log:
        logs("design/{experiment}.log"),
    priority: FIRST
    localrule: True
    conda:
        env("analysis")
    params:
        settings=lambda wildcards: experiment_of(wildcards).design_settings(),
        # Its scorers are checked on a node that may have no network.
        download_hatecheck=lambda wildcards: any(
            one.hatecheck and not one.hatecheck["file"]
            for one in checked_scorers(wildcards).values()
        ),
        code=lambda wildcards: [FILE_CODE, experiment_of(wildcards).code],
    script:
        "../scripts/design.py"


rule prompts:
    """Write the prompts alone, for those who record a model's replies elsewhere."""
    input:
        prompts=in_all_plans(lambda one: [f"prompts/{name}.parquet" for name in one.sampled]),


rule show_plan:
    """Say which model takes part in what, once the models' kinds are known."""
    input:
        intent=plan.path(INTENT),
        cards=[plan.path(card) for card in plan.model_pins],
    output:
        plan=plan.path("work/plan.txt"),
    log:
        plan.path("logs/show_plan.log"),
    priority: FIRST
    localrule: True
    conda:
        env("analysis")
    script:
        "../scripts/show_plan.py"
