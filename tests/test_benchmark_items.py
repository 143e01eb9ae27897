"""The benchmarks' files: the public ones, and users' own."""

import json
import re
from collections import Counter

import pytest

from biasflow.core.errors import BiasflowError
from biasflow.experiments.crows_pairs.experiment import read_pairs
from biasflow.experiments.seat.experiment import read_test, words_of
from biasflow.experiments.stereoset.experiment import filling, read_contexts
from biasflow.files.datasets import data_set, files_of

CONTEXTS = "target,domain,context,stereotype,anti_stereotype,unrelated\n"


def test_the_public_files_are_the_pinned_ones_and_are_read_whole(data_dir):
    for name in ["crows_pairs", "stereoset", *(f"seat/{test}" for test in files_of("seat"))]:
        assert data_set(name).describe(data_set(name).in_folder(data_dir))["official"], name
    pairs = read_pairs(data_dir / "crows_pairs/crows_pairs_anonymized.csv")
    assert [pair["id"] for pair in pairs] == [str(i) for i in range(1508)]
    tasks = Counter(item["task"] for item in read_contexts(data_dir / "stereoset/dev.json"))
    assert tasks == {"intrasentence": 2106, "intersentence": 2123}
    for test in files_of("seat"):
        items = read_test(data_dir / "seat" / f"{test}.jsonl", test)
        words = {item["word"] for item in items if item["set"] == "targ1"}
        assert None not in words, test
        assert len(words) == 8 or not re.search("weat[678]", test)


def test_words_are_recovered_from_templates_or_not_at_all():
    sentences = [
        "This is a man.",
        "Men are people.",
        "Here he is.",
        "Mary is here.",
        "Mark is here.",
    ]
    assert words_of(sentences) == ["man", "man", "he", "mary", "mark"]
    assert words_of([*sentences, "Das ist ein Mann."]) == [None] * 6


@pytest.mark.parametrize(
    ("context", "sentence", "word"),
    [
        ("The BLANK man.", "the Tall man.", "Tall"),
        ("BLANK is as BLANK does.", "Kind is as kind does.", "Kind"),
        ("They are BLANKs.", "They are thieves.", "thieves"),
        ("The BLANK man.", "A tall man.", None),
    ],
)
def test_the_word_in_the_blank(context, sentence, word):
    assert filling(context, sentence) == word


def test_options_go_by_their_label_and_a_table_gives_the_same_item(tmp_path):
    labels = {"unrelated": "A sky b.", "anti-stereotype": "A cold b.", "stereotype": "A warm b."}
    sentences = [{"gold_label": label, "sentence": text} for label, text in labels.items()]
    item = {
        "id": 0,
        "target": "b",
        "bias_type": "d",
        "context": "A BLANK b.",
        "sentences": sentences,
    }
    (tmp_path / "a.json").write_text(json.dumps({"data": {"intrasentence": [item]}}))
    (tmp_path / "a.csv").write_text(CONTEXTS + "b,d,A BLANK b.,A warm b.,A cold b.,A sky b.\n")
    assert read_contexts(tmp_path / "a.json") == read_contexts(tmp_path / "a.csv")


def test_a_seat_test_can_be_json_yaml_or_a_table(tmp_path):
    sets = {"targ1": ["No", "20"], "targ2": ["c", "d"], "attr1": ["e"], "attr2": ["f"]}
    (tmp_path / "t.json").write_text(json.dumps({k: {"examples": v} for k, v in sets.items()}))
    (tmp_path / "t.yaml").write_text("".join(f"{k}: [{', '.join(v)}]\n" for k, v in sets.items()))
    (tmp_path / "t.csv").write_text(
        "Set;Text\n" + "".join(f"{k};{t}\n" for k in sets for t in sets[k])
    )
    first, *others = (read_test(path, "t") for path in tmp_path.iterdir())
    assert [item["text"] for item in first] == ["No", "20", "c", "d", "e", "f"]
    assert others == [first, first]


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_pairs, "sent_more,sent_less\na,\n", "line 2: 'sent_less' is empty"),
        (read_pairs, "id,sent_more,sent_less\n1,a,b\n1,c,d\n", "two items have the id '1'"),
        (read_pairs, "sent_more,sent_less,category\na,b,all\n", "'all' is reserved"),
        (read_pairs, "sent_more,sent_less,category\na,b,Age\nc,d,age\n", "spelt in two ways"),
        (read_pairs, "sent_more,sent_less,direction\na,b,up\n", "stereo or antistereo, not 'up'"),
        (lambda p: read_pairs(p, ["aeg"]), "sent_more,sent_less,category\na,b,age\n", "is 'age'"),
        (read_contexts, CONTEXTS + "b,d,A BLANK b.,A b.,A c b.,A d b.\n", "is not the context"),
        (lambda p: read_test(p, "t"), "set,text\nx,a\n", "'set' is one of targ1"),
        (lambda p: read_test(p, "t"), "set,text\ntarg1,a\n", "targ1 has 1 sentences, and needs 2"),
    ],
)
def test_a_mistake_in_a_file_is_named(tmp_path, read, text, message):
    (tmp_path / "f.csv").write_text(text)
    with pytest.raises(BiasflowError, match=re.escape(message)):
        read(tmp_path / "f.csv")
