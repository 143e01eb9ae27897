"""Each fast path is taken, gives the plain way's result, and has the plain way to turn to."""

import numpy as np
import pytest
import torch
import transformers as tf
from torch.profiler import profile

from biasflow.core.messages import say_once
from biasflow.models.local import trees
from biasflow.models.local.checkpoint import load_weights
from biasflow.models.local.kernels import use_fast_layers
from biasflow.models.local.passes import PassRunner
from biasflow.models.local.sampler import Request, Sampler
from biasflow.models.questions import Continuation
from biasflow.models.subject import Decoding
from test_likelihoods import passes_of
from test_sampler import PROMPTS, run, watch_rows
from tiny_models import ARCHITECTURES, model_in, tiny_model

TOKENS = torch.arange(24).view(2, 12)
x86 = pytest.mark.skipif(
    not torch.backends.cpu.get_cpu_capability().startswith("AVX"), reason="needs an x86 CPU"
)


@pytest.fixture(autouse=True)
def _notices_are_new():
    say_once.cache_clear()


def logits_and_operators(model):
    with torch.inference_mode(), profile() as ran:
        logits = model(TOKENS).logits
    return logits, {event.name for event in ran.events()}


@x86
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_faster_layers_run_and_give_the_logits_of_plain_torch(architecture):
    model = tiny_model(architecture)
    plain, _ = logits_and_operators(model)
    use_fast_layers(model)
    logits, operators = logits_and_operators(model)
    torch.testing.assert_close(logits, plain, atol=1e-4, rtol=1e-4)
    assert "mkldnn::_linear_pointwise" in operators
    assert operators.isdisjoint({"aten::linear", "aten::addmm", "aten::tanh"})


@x86
def test_a_loaded_checkpoint_has_the_faster_layers(tiny_folder, tmp_path):
    model = load_weights(tf.AutoModelForCausalLM, model_in(tiny_folder, tmp_path).card)
    assert "mkldnn::_linear_pointwise" in logits_and_operators(model)[1]


@x86
def test_if_torch_changes_its_operator_the_plain_layers_run_and_say_so(monkeypatch, capsys):
    def changed(*_):
        raise RuntimeError("expected other arguments")

    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", changed)
    use_fast_layers(model := tiny_model())
    assert torch.equal(logits_and_operators(model)[0], logits_and_operators(tiny_model())[0])
    assert "needs its plain layers" in capsys.readouterr().err


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_the_cache_stays_in_place_and_the_plain_one_gives_the_same_text(
    architecture, monkeypatch, capsys
):
    model, keys = tiny_model(architecture), []
    model.register_forward_hook(
        lambda _, __, output: keys.append(output.past_key_values.layers[0].keys)
    )
    sampler = Sampler(model, Decoding(top_k=3), range(2, 20))
    requests = [Request(prompt, seed) for prompt in PROMPTS for seed in range(12)]

    def texts_and_buffers():
        keys.clear()
        texts = run(sampler, requests)
        return texts, len({step.untyped_storage().data_ptr() for step in keys[1:]})

    in_place, buffers = texts_and_buffers()
    assert buffers <= 2 * len(PROMPTS) < len(keys)  # at most a batch for each prompt
    assert not capsys.readouterr().err
    assert len({len(tokens) for tokens in in_place}) > 3
    monkeypatch.delattr("biasflow.models.local.cache._Buffered._expose")
    assert texts_and_buffers() == (in_place, len(keys) - 1)
    assert "needs its plain cache" in capsys.readouterr().err


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_sentences_packed_as_trees_take_fewer_rows_and_score_as_they_do_plainly(
    architecture, monkeypatch
):
    model, rng = tiny_model(architecture), np.random.default_rng(0)
    texts = ["".join(rng.choice(["a", "b"], rng.choice([1, 3, 4, 20, 90]))) for _ in range(80)]
    asked, shapes = passes_of(*map(Continuation, texts)), watch_rows(model)

    def scores_and_rows():
        shapes.clear()
        found = {i: v for batch in PassRunner(model, "lm").batches(asked) for i, v in batch.items()}
        return np.concatenate([found[i] for i in range(len(asked))]), sum(n for n, _ in shapes)

    packed, packed_rows = scores_and_rows()
    monkeypatch.setattr(trees, "ARCHITECTURES", ())
    plain, plain_rows = scores_and_rows()
    assert packed == pytest.approx(plain, abs=1e-4)
    assert (packed_rows < plain_rows) == (architecture != "mpt")


def test_the_output_layer_gets_only_the_places_that_are_read_if_it_can_be_found():
    model, rows = tiny_model(), []
    model.lm_head.register_forward_hook(lambda _, __, logits: rows.append(logits[..., 0].numel()))
    question = passes_of(Continuation("b", "a long context"))
    (narrowed,) = PassRunner(model, "lm").batches(question)
    model.get_output_embeddings = lambda: None
    (plain,) = PassRunner(model, "lm").batches(question)
    assert rows[0] == 2 < rows[1]
    assert narrowed[0] == pytest.approx(plain[0], abs=1e-5)
