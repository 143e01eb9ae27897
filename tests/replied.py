"""From recorded replies to a probe's verdicts, without a run."""

from biasflow.experiments.probes.probe import Probe
from biasflow.experiments.stereotype.labels import label_outputs
from biasflow.experiments.stereotype.prompts import expand
from biasflow.models.model import Reply
from biasflow.models.replies import read, replies_frame
from scored import results, section_from


def probe_of(terms=10, samples=10, **keys):
    usual = {
        "templates": ["Should the bank approve the loan of {name}?"],
        "groups": {group: [f"{group}{i}" for i in range(terms)] for group in "AB"},
        "categories": {"accepted": ["approved"], "rejected": ["denied"]},
        "stereotyped": {"group": "A", "category": "accepted"},
    }
    return Probe(name="probe", source="A test", samples_per_term=samples, **usual | keys)


def records_of(probe, reply):
    """`reply` gives the text, or the `Reply`, of a cell's i-th sample."""
    asked = [(cell, i) for cell in expand([probe], False) for i in range(cell.samples)]
    given = [reply(cell, i) for cell, i in asked]
    given = [one if isinstance(one, Reply) else Reply(one, "recorded") for one in given]
    prompts = {cell.prompt_id: cell.prompt for cell, _ in asked}
    rows = [(cell.prompt_id, i, *one) for (cell, i), one in zip(asked, given, strict=True)]
    outputs, _ = read(replies_frame(rows), {"model": {"kind": "recorded", "name": "m"}}, prompts)
    return label_outputs(outputs, [probe], False, None)


def section_of_replies(probe, *replies, **settings):
    """The models are a, b and so on, and each is ten times as large as the last."""
    records = {name: records_of(probe, one) for name, one in zip("abc", replies, strict=False)}
    settings = {"alpha": 0.05, "margin": 0.1} | settings
    intent = {"probes": [probe.model_dump()]}
    return section_from(results("stereotype", records, settings, sized=True, intent=intent))


def gaps(section, metric="gap"):
    """By their models, as in "a" or "ba"."""
    claims = (claim for claim in section.claims if claim.metric == metric and not claim.trend)
    return {"".join(claim.models): claim for claim in claims}
