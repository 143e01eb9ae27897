def records():
    return [
        results(f"records/{experiment}/{model.name}.parquet")
        for experiment in study.experiments
        for model in study.models_in(experiment)
    ]


def measuring_cards():
    """The pins of the models that measure the others."""
    names = [
        f"scorers/pinned/{name}" for name in plan.scorers_of(Distilled, Classifier, Perspective)
    ]
    if study.stereotype and study.stereotype.classifier != "lexicon":
        names.append("stereotype/classifier")
    if study.bias_tests:
        names += ["bias_tests/sentiment"] * plan.suite.needs_tone
        names += ["bias_tests/judge"] * bool(study.bias_tests.judge)
    return [work(f"{name}.json") for name in names]


def fetched_cards():
    return [
        work(f"{experiment}/fetched/{model.name}.json")
        for experiment in study.experiments
        for model in study.models_in(experiment)
        if model.is_local
    ]


def scorer_card(wildcards):
    trained = wildcards.scorer in plan.scorers_of(Distilled)
    return work(f"scorers/{'trained' if trained else 'pinned'}/{wildcards.scorer}.json")


def scorer_env(wildcards):
    return env("model" if wildcards.scorer in NEURAL else "analysis")


def scorer_threads(wildcards):
    return ALL_CORES if wildcards.scorer in NEURAL else 1


def check_services():
    """Before any model starts. A pin is made once, but a key or a service can go at any time."""
    due = [(job.rule.name, job.wildcards_dict.get("scorer")) for job in workflow.dag.needrun_jobs()]
    model_rules = {"generate", "read_replies", "ask_endpoint", "score_benchmark"}
    if workflow.touch or model_rules.isdisjoint(name for name, _ in due):
        return
    for name in plan.scorers_of(Perspective):
        if ("ask_perspective", name) in due and not plan.scorers[name].offline:
            Service(plan.scorers[name]).check()
