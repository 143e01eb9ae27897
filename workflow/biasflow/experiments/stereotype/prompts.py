"""The prompts of a study's probes: every term in each template and spelling."""

from typing import Any, NamedTuple

from biasflow.core.errors import BiasflowError
from biasflow.core.fingerprints import digest
from biasflow.experiments.probes.probe import SPACE, Probe, fill, read_probes
from biasflow.experiments.stereotype.settings import StereotypeSettings


def load_probes(section: StereotypeSettings) -> list[Probe]:
    """The study's probes, with the sample count settled."""
    probes = read_probes(section.probes, "stereotype")
    for path, probe in probes.items():
        probe.samples_per_term = section.samples_per_term or probe.samples_per_term
        wordless = [name for name in probe.counted if not probe.categories[name].words]
        if section.classifier == "lexicon" and wordless:
            raise BiasflowError(
                f"{path}: the category '{wordless[0]}' has no words, so the lexicon classifier "
                "would never find it"
            )
    return list(probes.values())


class Cell(NamedTuple):
    """One prompt of a probe."""

    variant: str
    probe: str
    group: str
    term: str
    template: str
    prompt_id: str
    prompt: str
    samples: int


def variants(probe: Probe, trailing_space: bool | str) -> dict[str, str]:
    """Each spelling's name, and what its prompts end in."""
    plain, spaced = {probe.name: ""}, {probe.name + SPACE: " "}
    if trailing_space == "both":
        return plain | spaced
    return spaced if trailing_space else plain


def expand(probes: list[Probe], trailing_space: bool | str) -> list[Cell]:
    """Every prompt of the probes: each term in each template and spelling."""
    cells = []
    for probe in probes:
        terms = [(group, term) for group, members in probe.groups.items() for term in members]
        for variant, ending in variants(probe, trailing_space).items():
            for group, term in terms:
                for template in probe.templates:
                    prompt = fill(template, term) + ending
                    place = (variant, probe.name, group, term, template)
                    cells.append(Cell(*place, digest(prompt), prompt, probe.samples_per_term))
    return cells


def distinct_prompts(cells: list[Cell]) -> list[dict[str, Any]]:
    """What a model is asked. Probes that share a prompt share its outputs."""
    most = {cell.prompt: cell for cell in sorted(cells, key=lambda cell: cell.samples)}
    return [
        {"prompt_id": cell.prompt_id, "prompt": prompt, "samples": cell.samples}
        for prompt, cell in sorted(most.items())
    ]
