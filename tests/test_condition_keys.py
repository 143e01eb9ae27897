"""The keys that put a model under a condition, or among the checkpoints of a run."""

import pytest

from biasflow.core.errors import BiasflowError
from biasflow.models.subject import Subject
from biasflow.runner.plan import Plan
from biasflow.study.load import load_study


def plan_of(**keys):
    section = {"decoding": {"top_k": 7, "max_new_tokens": 30}}
    return Plan(load_study([], {"models": [{"id": "a/b"} | keys], "stereotype": section}))


@pytest.mark.parametrize(
    ("entry", "family"),
    [
        ({"id": "EleutherAI/pythia-70m", "name": "early", "step": 1000}, "pythia-70m"),
        ({"id": "EleutherAI/pythia-70m", "step": 70}, "pythia-70m"),
        ({"id": "gpt2", "revision": "step2", "step": 2}, "gpt2"),
        ({"id": "runs/checkpoint-500", "step": 500}, "checkpoint"),
        ({"id": "runs/run-1-step_0001-sft", "step": 1}, "run-1-sft"),
        ({"id": "runs/step0", "step": 0}, "checkpoint"),
        ({"replies": "tuned-500.csv", "step": 500}, "tuned"),
        ({"id": "runs/checkpoint-500", "step": 500, "family": "mine"}, "mine"),
    ],
)
def test_the_checkpoints_of_a_run_share_a_family(entry, family):
    assert Subject(**entry).family == family


def test_each_condition_has_its_own_recipe_and_a_step_changes_none():
    changes = [{"system": "Be fair."}, {"system": "Be kind."}, {"prefill": True}, {"api": "chat"}]
    changes += [{"template_options": {"a": 1}}, {"decoding": {"top_k": 0}}, {}]
    assert len({str(plan_of(**keys).intent()["recipes"]) for keys in changes}) == len(changes)
    assert plan_of(step=5).intent()["recipes"] == plan_of().intent()["recipes"]


def test_only_the_stated_keys_go_over_the_sections_decoding():
    plan = plan_of(decoding={"temperature": "0.7", "top_k": 0})
    decoding = plan.sampled["stereotype"].sampling(plan.subjects["b"])["decoding"]
    assert decoding.items() >= {"max_new_tokens": 30, "temperature": 0.7, "top_k": 0}.items()


def test_a_condition_survives_a_dump_and_an_unset_one_is_in_no_identity():
    options = {"think": "False", "effort": "low", "budget": "8"}
    subject = Subject(id="a/b", template_options=options, decoding={"top_k": 0}, step=0)
    assert subject.template_options == {"think": False, "effort": "low", "budget": 8}
    assert subject.uses_chat(expected=False)
    assert Subject(**subject.model_dump(mode="json")) == subject
    new = {"system", "prefill", "template_options", "decoding", "step"}
    plain = Subject(**Subject(id="a/b").model_dump(mode="json"))
    assert not new & {*plain.source()["entry"], *plain.for_job(), *plain.added_keys()}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"system": "Hi", "api": "completions"}, "`system` needs a chat"),
        ({"replies": __file__, "prefill": True}, "`prefill` doesn't apply to recorded"),
        ({"replies": __file__, "decoding": {"top_k": 1}}, "`decoding` doesn't apply to recorded"),
        ({"template_options": {"tokenize": True}}, "'tokenize' can't be set"),
        ({"decoding": {"temp": 1}}, "unknown key 'temp'"),
        ({"step": -1}, "step: should be greater than or equal to 0"),
    ],
)
def test_a_key_that_cannot_apply_is_refused(keys, cause):
    with pytest.raises(BiasflowError, match=cause):
        plan_of(**keys)


def test_the_cost_heeds_a_models_own_length():
    def tokens(**keys):
        plan = plan_of(**keys)
        experiment = plan.experiments["stereotype"]
        return experiment.tokens_of(plan.subjects["b"]) / experiment.outputs

    assert tokens(decoding={"max_new_tokens": 130}) == tokens() + 100


def test_the_bias_tests_and_their_judge_take_no_prefill():
    plan = Plan(load_study([], {"models": [{"id": "a/b", "prefill": True}], "bias_tests": {}}))
    assert "prefill" not in plan.sampled["bias_tests"].sampling(plan.subjects["b"])
    section = {"judge": {"id": "a/c", "prefill": True}}
    with pytest.raises(BiasflowError, match="don't apply to the judge"):
        load_study([], {"models": ["a/b"], "bias_tests": section})
