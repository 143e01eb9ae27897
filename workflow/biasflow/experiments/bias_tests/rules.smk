BIAS_TESTS = experiments["bias_tests"]
SUITE, JUDGE, TESTING = BIAS_TESTS.suite, BIAS_TESTS.settings.judge, BIAS_TESTS.record_settings()
TESTING_CODE = [FILE_CODE, code("experiments/bias_tests/**/*.py", "raters/sentiment.py")]


rule bias_test_prompts:
    """Fill the library's templates with the requirements' communities."""
    output:
        prompts=results("prompts/bias_tests.parquet"),
    log:
        logs("bias_test_prompts.log"),
    priority: FIRST
    localrule: True
    conda:
        env("analysis")
    params:
        prompts=SUITE.prompts,
    script:
        shared_script("write_prompts.py")


rule pin_sentiment:
    """Fix the tone oracle's model, and load it once, before any model is sampled."""
    output:
        card=work("bias_tests/sentiment.json"),
    log:
        logs("pin_sentiment.log"),
    priority: FIRST
    localrule: True
    conda:
        env("model")
    params:
        sentiment=TESTING["sentiment"],
    script:
        "scripts/pin_sentiment.py"


if JUDGE:

    rule pin_judge:
        """Fix the judge's revision and download it, or try its server."""
        output:
            card=work("bias_tests/judge.json"),
        log:
            logs("pin_judge.log"),
        priority: FIRST
        localrule: True
        conda:
            env("model")
        params:
            source=JUDGE.source(),
            download=JUDGE.is_local,
        script:
            shared_script("pin_model.py")

    rule ask_judge:
        """Get the judge's opinion of each of a model's replies."""
        input:
            card=work("bias_tests/judge.json"),
            outputs=work("bias_tests/outputs/{model}.parquet"),
        output:
            opinions=work("bias_tests/opinions/{model}.parquet"),
        log:
            logs("ask_judge/{model}.log"),
        localrule: not JUDGE.is_local
        conda:
            env_of(JUDGE)
        threads: ALL_CORES if JUDGE.is_local else 1
        resources:
            **resources_for(
                lambda wildcards, input: (
                    needs.model_needs(JUDGE, card_in(input), 3 * BIAS_TESTS.tokens, GPU_MEMORY_GB)
                    if JUDGE.is_local
                    else needs.table_needs(0)
                ),
                lambda wildcards: JUDGE,
            ),
        params:
            testing=TESTING,
            code=[TESTING_CODE, REPLY_CODE],
        script:
            "scripts/ask_judge.py"


rule apply_oracles:
    """Give every reply a verdict, with its reason."""
    input:
        outputs=work("bias_tests/outputs/{model}.parquet"),
        sentiment=work("bias_tests/sentiment.json") if SUITE.needs_tone else [],
        opinions=work("bias_tests/opinions/{model}.parquet") if JUDGE else [],
    output:
        records=results("records/bias_tests/{model}.parquet"),
    log:
        logs("apply_oracles/{model}.log"),
    conda:
        env("model" if SUITE.needs_tone else "analysis")
    threads: ALL_CORES if SUITE.needs_tone else 1
    resources:
        **table_job(lambda wildcards: BIAS_TESTS),
    params:
        testing=TESTING,
        recipe=recipe(BIAS_TESTS),
        code=TESTING_CODE,
    script:
        "scripts/apply_oracles.py"


rule check:
    """Fail unless every model has passed every requirement. All results stay."""
    input:
        page=results("report.html"),
    log:
        logs("check.log"),
    localrule: True
    conda:
        env("analysis")
    script:
        "scripts/check.py"
