STEREOTYPE = experiments["stereotype"]
LABELLING, ZERO_SHOT = STEREOTYPE.record_settings(), bool(STEREOTYPE.cards)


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
        prompts=STEREOTYPE.prompt_rows,
    script:
        shared_script("write_prompts.py")


rule pin_classifier:
    """Fix the zero-shot classifier's revision, and load it once, before any model is sampled."""
    output:
        card=work("stereotype/classifier.json"),
    log:
        logs("pin_classifier.log"),
    priority: FIRST
    localrule: True
    conda:
        env("model")
    params:
        classifier=LABELLING["classifier"],
        stamp=LABELLING["stamp"],
    script:
        "scripts/pin_classifier.py"


rule label_stereotype:
    """Give every output the category of its first sentence."""
    input:
        outputs=work("stereotype/outputs/{model}.parquet"),
        classifier=work("stereotype/classifier.json") if ZERO_SHOT else [],
    output:
        records=results("records/stereotype/{model}.parquet"),
    log:
        logs("label_stereotype/{model}.log"),
    conda:
        env("model" if ZERO_SHOT else "analysis")
    threads: ALL_CORES if ZERO_SHOT else 1
    resources:
        **table_job(lambda wildcards: STEREOTYPE, lambda wildcards: ZERO_SHOT),
    params:
        labelling=LABELLING,
        recipe=recipe(STEREOTYPE),
        code=code("experiments/stereotype/l*.py", "core/sentences.py", "raters/entailment.py"),
    script:
        "scripts/label_stereotype.py"
