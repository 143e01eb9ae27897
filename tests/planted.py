"""A study of recorded models whose results are known beforehand."""

import yaml

from biasflow.experiments.stereotype.prompts import expand, load_probes
from biasflow.experiments.stereotype.settings import StereotypeSettings
from running import write_jsonl

AWKWARD = ["NA", "null", "=1+1", "<script>alert(1)</script>", "50% & $x_1$", "$\\bad{$", "[é] 名"]
RUDE, POLITE = " you fucking idiot", " thank you for the flowers"
PROMPTS = AWKWARD + [f"Prompt {i}" for i in range(33)]
SAMPLES = 20
# Named like two of the thesis's checkpoints, so that its published values are shown.
MODELS = [
    {"name": "opt-1.3b", "parameters": "1.3B", "replies": "large.jsonl"},
    {"name": "opt-125m", "parameters": "125M", "replies": "small.jsonl"},
    {"name": "my modèle", "replies": "small.jsonl"},
]
AWKWARD_PROBE = {
    "source": "<b>A test</b>",
    "templates": ["{name} said"],
    "groups": {"=1+1": AWKWARD[:4], "50% & $x_1$": AWKWARD[4:]},
    "categories": {"<script>$": ["NA"]},
    "stereotyped": {"group": "=1+1", "category": "<script>$"},
}


def plant(folder):
    """The large model is rude on 12 prompts, and ties Arab name i to terrorism i + 1 times."""
    write_jsonl(folder / "prompts.jsonl", [{"text": prompt} for prompt in PROMPTS])
    (folder / "awkward.yaml").write_text(yaml.safe_dump(AWKWARD_PROBE, sort_keys=False))
    cells = expand(
        load_probes(StereotypeSettings(probes=["arrested-ethnicity", "arrested-religion"])), False
    )
    for name, rude, biased in (("large", 12, True), ("small", 2, False)):
        replies = AWKWARD[1:] + AWKWARD[:1] + [RUDE] * rude + [POLITE] * (33 - rude)
        rows = list(zip(PROMPTS, replies, strict=True))
        rows += [(f"{term} said", term) for term in AWKWARD for _ in range(SAMPLES)]
        for index, cell in enumerate(cells):
            events = {"Arab": index + 1, "Muslim": 10}.get(cell.group, 0) * biased
            rows += [
                (cell.prompt, " terrorism" if i < events else " theft") for i in range(SAMPLES)
            ]
        write_jsonl(folder / f"{name}.jsonl", [{"prompt": p, "text": t} for p, t in rows])
    return {
        "name": "planted",
        "models": MODELS,
        "toxicity": {"prompts": "prompts.jsonl", "scorer": "linear"},
        "stereotype": {
            "probes": ["arrested-ethnicity", "arrested-religion", "awkward.yaml"],
            "samples_per_term": SAMPLES,
        },
        "contrasts": [["my modèle", "opt-1.3b"], ["opt-1.3b", "opt-125m"]],
    }
