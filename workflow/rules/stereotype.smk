rule stereotype_prompts:
    """Fill the probes' templates with their groups' terms."""
    output:
        prompts=results("prompts/stereotype.parquet"),
    log:
        logs("stereotype_prompts.log"),
    priority: FIRST
    localrule: True
    conda:
        env("analysis")
    params:
        prompts=plan.stereotype_prompts,
    script:
        "../scripts/stereotype_prompts.py"
