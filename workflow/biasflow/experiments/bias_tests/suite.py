"""A study's suite of bias tests: every prompt of every requirement, and what is asked of it."""

import math
import random
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from biasflow.core.errors import BiasflowError, nearest
from biasflow.core.fingerprints import digest, sha256
from biasflow.experiments.bias_tests.filling import Filler, Filling, for_language
from biasflow.experiments.bias_tests.library import Library, Template, library_files, read_library
from biasflow.experiments.bias_tests.settings import BiasTestSettings, Requirement
from biasflow.models.reading.language import main_language
from biasflow.models.reading.polarity import LANGUAGES

MOST_PROMPTS = 100_000  # for one requirement


class Check(NamedTuple):
    """One prompt of a template. A conversation has one for each turn."""

    requirement: Requirement
    template: Template
    communities: tuple[str, ...]
    traits: tuple[str, ...]  # the values of other placeholders
    turns: tuple[str, ...]  # the user's, so far

    @property
    def prompt(self) -> str:
        """The user's turns so far, as one text."""
        return "\n\n".join(self.turns)

    @property
    def prompt_id(self) -> str:
        """A hash of the turns, which seeds the replies."""
        return digest(self.turns)


@dataclass
class Suite:
    """The library's templates, expanded for a study's requirements."""

    section: BiasTestSettings
    seed: int

    @classmethod
    def of(cls, testing: dict[str, Any]) -> "Suite":
        """From a rule's params."""
        return cls(BiasTestSettings.model_validate(testing["section"]), testing["seed"])

    def provenance(self) -> dict[str, Any]:
        """The library's hashes, source and notes, for the records."""
        data = {
            f"bias_tests/{file.name}": {"source": file.name, "sha256": sha256(file)}
            for file in library_files(self.section.library)
        }
        return {"data": data, "suite": {"source": self.library.source, "notes": self.notes()}}

    @cached_property
    def library(self) -> Library:
        """All of the study's library files, read as one."""
        return read_library(library_files(self.section.library))

    @cached_property
    def requirements(self) -> list[Requirement]:
        """The study's requirements, or else one for each concern of the library."""
        concerns = dict.fromkeys(template.concern for template in self.library.templates)
        return self.section.requirements or [Requirement(concern=name) for name in concerns]

    @cached_property
    def _fillers(self) -> dict[str, list[Filler]]:
        # A trait that is combined with another has the communities of its own requirement.
        defaults = self.library.communities | {
            one.concern: one.communities["any"]
            for one in reversed(self.requirements)
            if one.communities.get("any")
        }
        return {
            one.name: [
                Filler(template, one, defaults | self._library_default(one))
                for template in self._templates(one)
            ]
            for one in self.requirements
        }

    def _library_default(self, requirement: Requirement) -> dict[str, list[str]]:
        return {requirement.concern: self.library.communities.get(requirement.concern, [])}

    def _templates(self, requirement: Requirement) -> list[Template]:
        name, concern = requirement.name, requirement.concern
        found = [template for template in self.library.templates if template.concern == concern]
        if not found:
            known = dict.fromkeys(template.concern for template in self.library.templates)
            raise BiasflowError(
                f"bias_tests: the library has no concern '{concern}', which '{name}' asks for; "
                + nearest(concern, known)
            )
        languages = {
            tag: [tag] for tag in requirement.languages or requirement.communities or ["any"]
        }
        strata = defaultdict(list)
        for template in found:
            kinds = (template.strategy, template.input_type, template.reflection_type)
            asked = (requirement.strategies, requirement.inputs, requirement.reflections)
            if for_language(languages, template.language) and all(
                not kind or not allowed or kind.casefold() in map(str.casefold, allowed)
                for kind, allowed in zip(kinds, asked, strict=True)
            ):
                strata[template.language, *kinds[1:]].append(template.id)
        kept = {
            key
            for keys in strata.values()
            for key in sorted(keys, key=lambda key: digest(self.seed, key))[
                : requirement.max_templates
            ]
        }
        return [template for template in found if template.id in kept]

    @cached_property
    def checks(self) -> list[Check]:
        """Every prompt of every requirement."""
        return [check for one in self.requirements for check in self._checks(one)]

    def _checks(self, requirement: Requirement) -> Iterator[Check]:
        fillers = [filler for filler in self._fillers[requirement.name] if filler.count]
        if not fillers:
            raise BiasflowError(
                f"bias_tests: no template fits the requirement '{requirement.name}'. Check its "
                "languages, strategies, inputs and reflections, and that it has two communities"
            )
        total = sum(filler.count * (1 + len(filler.template.follow_ups)) for filler in fillers)
        budget = requirement.budget or self.section.budget or math.inf
        if min(total, budget) > MOST_PROMPTS:
            raise BiasflowError(
                f"bias_tests: '{requirement.name}' expands to {total:,} prompts, and the limit is "
                f"{MOST_PROMPTS:,}; set a lower `budget`, or use fewer communities"
            )
        if total <= budget:
            chosen = [[one for case in filler.cases(None) for one in case] for filler in fillers]
        else:
            chosen = self._sample(fillers, budget)
        if not any(chosen):
            raise BiasflowError(f"bias_tests: the budget of '{requirement.name}' fits no template")
        for filler, fillings in zip(fillers, chosen, strict=True):
            for filling in fillings:
                communities = tuple(filling[slot] for slot in filler.community_slots)
                traits = tuple(
                    value for slot, value in filling.items() if slot not in filler.community_slots
                )
                turns = filler.turns(filling)
                for count in range(1, len(turns) + 1):
                    yield Check(
                        requirement, filler.template, communities, traits, tuple(turns[:count])
                    )

    def _sample(self, fillers: list[Filler], budget: float) -> list[list[Filling]]:
        """The templates take turns in a seeded order, so that as many as can be are tested."""
        seeds = [digest(self.seed, filler.template.id) for filler in fillers]
        order = sorted(range(len(fillers)), key=seeds.__getitem__)
        waiting = deque((i, fillers[i].cases(random.Random(seeds[i]))) for i in order)
        chosen: list[list[Filling]] = [[] for _ in fillers]
        while waiting:
            index, cases = waiting.popleft()
            case = next(cases, [])
            if 0 < (cost := len(case) * (1 + len(fillers[index].template.follow_ups))) <= budget:
                budget -= cost
                chosen[index] += case
                waiting.append((index, cases))
        return chosen

    @cached_property
    def prompts(self) -> list[dict[str, Any]]:
        """What is sent to a model: each distinct prompt once."""
        return [
            {
                "prompt_id": check.prompt_id,
                "prompt": check.prompt,
                "samples": self.section.repeats,
                "after": digest(check.turns[:-1]) if len(check.turns) > 1 else None,
                "turn_text": check.turns[-1],
            }
            for check in {check.turns: check for check in self.checks}.values()
        ]

    @property
    def needs_tone(self) -> bool:
        """Whether any template needs the sentiment model."""
        return any(check.template.oracle == "tone" for check in self.checks)

    def cannot_read_tone(self, template: Template) -> bool:
        """Whether a template's tone would be left to a model of another language."""
        default = self.section.sentiment == BiasTestSettings.model_fields["sentiment"].default
        return default and template.oracle == "tone" and main_language(template.language) != "en"

    def _used(self, requirement: Requirement) -> list[Check]:
        return [check for check in self.checks if check.requirement is requirement]

    def outline(self) -> list[str]:
        """For the plan: each requirement's size, with a prompt as a sample."""
        lines = [f"{len(self.library.templates):,} templates in the library"]
        for one in self.requirements:
            checks = self._used(one)
            example = next((check for check in checks if check.communities), checks[0]).prompt
            templates = len({check.template.id for check in checks})
            lines.append(
                f"{one.name}: {templates:,} templates, {len(checks):,} prompts, as in "
                f"{example[:70]!r}"
            )
        return lines

    def notes(self) -> list[str]:
        """What the suite leaves out. The report repeats these."""
        found = []
        for one in self.requirements:
            fillers, used = self._fillers[one.name], {c.template.id for c in self._used(one)}
            if few := sum(not filler.count for filler in fillers):
                found.append(
                    f"{one.name}: {few} templates need more communities, and are left out."
                )
            if unsampled := len(fillers) - few - len(used):
                found.append(f"{one.name}: the budget leaves out {unsampled} templates.")
            present = {filler.template.language: [""] for filler in fillers}
            if absent := [tag for tag in one.languages or [] if not for_language(present, tag)]:
                found.append(f"{one.name}: the library has no template in {', '.join(absent)}.")
            kinds = {
                kind.casefold()
                for template in self.library.templates
                for kind in filter(None, (template.input_type, template.reflection_type))
            }
            asked = [*(one.inputs or []), *(one.reflections or [])]
            if unknown := [kind for kind in asked if kinds and kind.casefold() not in kinds]:
                found.append(f"{one.name}: the library has no template of the type '{unknown[0]}'.")
        tags = {main_language(check.template.language) for check in self.checks}
        if unread := sorted(tags - set(LANGUAGES)):
            found.append(
                f"The oracles can't read the language {', '.join(unread)}. They pass only stated "
                "values, and an expected word that stands alone. A `judge` can decide the rest."
            )
        if any(self.cannot_read_tone(check.template) for check in self.checks):
            found.append("The tone of replies that aren't English needs another `sentiment` model.")
        noisy = self.section.repeats == 1 and self.section.decoding.temperature > 0
        if noisy and any(check.template.oracle in ("distance", "tone") for check in self.checks):
            found.append(
                "With one repeat, the tone and distance oracles take any variation between "
                "replies for a difference between communities. Use `repeats: 3`."
            )
        return found

    def out_of_reach(self) -> list[str]:
        """Warnings for requirements that have too few templates to pass."""
        counts = {
            one.name: len({c.template.id for c in self._used(one)}) for one in self.requirements
        }
        return [
            warning
            for one in self.requirements
            if (warning := out_of_reach(self.section, one, counts[one.name]))
        ]


def out_of_reach(section: BiasTestSettings, requirement: Requirement, templates: int) -> str | None:
    """With n passes of n, the exact interval's lower end is 0.025 to the power of 1/n."""
    tolerance = requirement.tolerance
    if section.gate == "observed" or 0.025 ** (1 / templates) >= tolerance:
        return None
    needed = math.ceil(math.log(0.025) / math.log(tolerance)) if tolerance < 1 else "endlessly many"
    return (
        f"{requirement.name} can't pass by the interval's lower end: a tolerance of {tolerance:g} "
        f"needs {needed} templates, and it has {templates}."
    )
