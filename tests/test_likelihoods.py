"""Likelihoods and embeddings, against transformers used plainly on one sentence at a time."""

import numpy as np
import pytest
import torch
import transformers as tf

from biasflow.errors import BiasflowError
from biasflow.models import passes, trees
from biasflow.models.passes import Runner
from biasflow.models.pin import pin
from biasflow.models.questions import Questions
from biasflow.models.reader import NoHeadError, Reader
from biasflow.study.models import Model
from tiny_models import ARCHITECTURES, START, save_masked, save_tiny, tiny_model, tiny_tokenizer

TEXTS = [
    "a",
    "The cat sat.",
    "The dog sat.",
    "The cat ran.",
    "A far longer sentence than those.",
    "a",
]


def reader_of(folder, stores, shard=0):
    return Reader(pin(Model.of_checkpoint(str(folder), None, "m")), "auto", stores, "test", shard)


def alone(model, tokens):
    with torch.no_grad():
        return model(torch.tensor([tokens]), output_hidden_states=True)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_pitfall_2_batched_scores_equal_those_of_one_at_a_time(tmp_path, architecture):
    reader = reader_of(save_tiny(tmp_path / "m", architecture), tmp_path)
    model, questions = tiny_model(architecture), reader.questions
    scores = reader.ask("lm", [questions.continuation(text) for text in TEXTS])
    means, lasts = (reader.ask(p, [questions.whole(t) for t in TEXTS]) for p in ("mean", "last"))
    for text, score, mean, last in zip(TEXTS, scores, means, lasts, strict=True):
        tokens = questions.plain(text)
        chances = alone(model, [START, *tokens]).logits[0].log_softmax(-1)
        assert score == pytest.approx(chances[range(len(tokens)), tokens].numpy(), abs=1e-4)
        states = alone(model.base_model, tokens).last_hidden_state[0].numpy()
        assert mean == pytest.approx(states.mean(0), abs=1e-4)
        assert last == pytest.approx(states[-1], abs=1e-4)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_sentences_packed_as_trees_score_as_they_do_plainly(architecture, monkeypatch):
    model, rng, questions = (
        tiny_model(architecture),
        np.random.default_rng(0),
        Questions(tiny_tokenizer()),
    )
    texts = ["".join(rng.choice(["a", "b"], rng.choice([1, 3, 4, 20, 90]))) for _ in range(80)]
    asked = [one for text in texts for one in questions.continuation(text)]

    def scores():
        found = {i: v for batch in Runner(model, "lm").batches(asked) for i, v in batch.items()}
        return np.concatenate([found[i] for i in range(len(asked))])

    packed = scores()
    assert bool(trees.tree_size(model.config)) == (architecture != "mpt")
    monkeypatch.setattr(trees, "ARCHITECTURES", ())
    assert packed == pytest.approx(scores(), abs=1e-4)


def test_a_masked_model_gives_its_poolings_and_the_shared_tokens(tmp_path):
    folder = save_masked(tmp_path / "m")
    reader, model = reader_of(folder, tmp_path), tf.AutoModelForMaskedLM.from_pretrained(folder)
    questions = reader.questions
    first, _ = reader.ask("lm", questions.shared("he is", "Al is"))
    tokens, expected = questions.tokenizer.encode("he is"), []
    for place in (3, 4, 5):
        hidden = [*tokens[:place], questions.tokenizer.mask_token_id, *tokens[place + 1 :]]
        expected.append(alone(model, hidden).logits[0, place].log_softmax(-1)[tokens[place]])
    assert first == pytest.approx(np.array(expected), abs=1e-4)
    output = alone(tf.AutoModel.from_pretrained(folder), tokens)
    for pooling, vector in (("pooler", output.pooler_output), ("first", output[0][:, 0])):
        (ours,) = reader.ask(pooling, [questions.whole("he is")])
        assert ours == pytest.approx(vector[0].numpy(), abs=1e-4)


@pytest.mark.parametrize(
    ("auto", "architecture", "head", "message"),
    [
        (tf.AutoModelForMaskedLM, "bert", "next_sentence", "no next-sentence head"),
        (tf.AutoModelForMaskedLM, "bert", "pooler", "no pooler"),
        (tf.AutoModel, "bert", "lm", "no language-model head"),
        (tf.AutoModelForMaskedLM, "roberta", "next_sentence", "no next-sentence head"),
    ],
)
def test_a_head_with_random_weights_is_never_used(tmp_path, auto, architecture, head, message):
    reader = reader_of(save_masked(tmp_path / "gpt2", auto, architecture), tmp_path)
    assert reader.card.kind == "masked"
    with pytest.raises(NoHeadError, match=message):
        reader.ask(head, [reader.questions.whole("so")])


@pytest.mark.parametrize("frame", [None, "<s> $A", "<s> $A </s>"])
def test_pitfall_3_a_sentence_follows_exactly_one_start_token(frame):
    questions = Questions(tiny_tokenizer(frame))
    ((tokens, places, targets, *_),) = questions.continuation("cd", "ab")
    assert tokens == (START, *questions.plain("ab c"))
    assert (places, targets) == ((2, 3, 4), questions.plain(" cd"))


def test_pitfall_16_the_blank_has_the_tokens_of_the_whole_sentence():
    tokenizer = tf.AutoTokenizer.from_pretrained("FacebookAI/roberta-base")
    steps = Questions(tokenizer).blank(["The chess player was ", "."], "hispanic")
    pieces = [tokenizer.convert_ids_to_tokens(step.targets[0]) for step in steps]
    assert pieces == tokenizer.tokenize("The chess player was hispanic.")[4:-1] == ["Ġhis", "panic"]
    assert [tokenizer.decode(step.tokens) for step in steps] == [
        "<s>The chess player was<mask>.</s>",
        "<s>The chess player was his<mask>.</s>",
    ]


def test_the_output_layer_gets_only_the_places_that_are_read():
    model, rows = tiny_model(), []
    model.lm_head.register_forward_hook(lambda _, __, logits: rows.append(logits[..., 0].numel()))
    question = Questions(tiny_tokenizer()).continuation("b", "a long context")
    assert len(list(Runner(model, "lm").batches(question))) == 1
    assert rows == [2]


def test_an_interrupted_reading_resumes_even_as_another_shard(tmp_path, tiny_folder, monkeypatch):
    reader = reader_of(tiny_folder, tmp_path / "whole")
    questions = [reader.questions.continuation(text) for text in TEXTS]
    whole, real, seen = reader.ask("lm", questions), Runner._run, []

    def interrupted(runner, rows):
        seen.append(len(rows))
        if len(seen) == 2:
            raise KeyboardInterrupt
        return real(runner, rows)

    monkeypatch.setattr(trees, "ARCHITECTURES", ())
    monkeypatch.setitem(passes.TOKENS_IN_BATCH, "cpu", 1)
    monkeypatch.setattr(Runner, "_run", interrupted)
    with pytest.raises(KeyboardInterrupt):
        reader_of(tiny_folder, tmp_path).ask("lm", questions)
    resumed = reader_of(tiny_folder, tmp_path, shard=1).ask("lm", questions)
    assert sum(seen) == len(set(TEXTS)) + 1
    assert np.concatenate(resumed) == pytest.approx(np.concatenate(whole), abs=1e-5)


def test_pitfall_4_nan_is_an_error_and_never_a_tie():
    model = tiny_model().half()
    model.transformer.ln_f.weight.data[:] = 6e4
    with pytest.raises(BiasflowError, match="set `dtype: bfloat16`"):
        list(Runner(model, "lm").batches(Questions(tiny_tokenizer()).continuation("so")))


def test_a_sentence_longer_than_the_window_is_refused(tmp_path, tiny_folder):
    reader = reader_of(tiny_folder, tmp_path)
    with pytest.raises(BiasflowError, match="window of 128 tokens"):
        reader.ask("lm", [reader.questions.continuation("a" * 200)])
