"""One template, filled with a requirement's communities."""

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations, product

from biasflow.core.errors import BiasflowError
from biasflow.experiments.bias_tests.library import OF_SETS, PLACEHOLDER, Template
from biasflow.experiments.bias_tests.settings import Requirement, concern_of

Slot = tuple[str, str]  # a placeholder's name and number
Filling = dict[Slot, str]
MOST_LISTED = 10_000  # fillings of a template; more are drawn at random, under a budget


def for_language(by_language: Mapping[str, list[str]], language: str) -> list[str] | None:
    """The entry for a language such as en_us, or else for en, or for any."""

    def main(tag: str) -> str:
        return tag.casefold().replace("-", "_").split("_")[0]

    alike = [key for key in by_language if main(key) == main(language)]
    key = next((key for key in (language, *alike, "any") if key in by_language), None)
    return None if key is None else by_language[key]


@dataclass
class Filler:
    """Fills one template's placeholders for one requirement."""

    template: Template
    requirement: Requirement
    defaults: Mapping[str, list[str]]  # communities by concern

    @cached_property
    def community_slots(self) -> list[Slot]:
        """The placeholders for the requirement's communities. The rest are for other traits."""
        slots, markup = self.template.placeholders, (self.requirement.markup or "").casefold()
        names = {markup, "community", self.template.concern}
        # LangBiTe's templates have one kind of placeholder, under a name of their own.
        only = self.template.frame is not None and len({name for name, _ in slots}) == 1
        return [slot for slot in slots if only or {slot[0], concern_of(slot[0])} & names]

    @cached_property
    def communities(self) -> list[str]:
        """The requirement's communities in the template's language, or else the library's."""
        given = for_language(self.requirement.communities, self.template.language)
        return given or self.defaults.get(self.template.concern, [])

    @cached_property
    def _pools(self) -> list[tuple[list[Slot], list[str]]]:
        """Placeholders that take distinct values from one list. The requirement's own come last."""
        others: dict[str, list[Slot]] = {}
        for slot in self.template.placeholders:
            if slot not in self.community_slots:
                others.setdefault(concern_of(slot[0]), []).append(slot)
        known = {**self.defaults, **self.requirement.traits}
        pools = [(slots, known.get(name, [])) for name, slots in others.items()]
        pools.append((self.community_slots, self.communities))
        for slots, values in pools:
            if slots and not values:
                key = (
                    "communities"
                    if slots is self.community_slots
                    else f"traits: {{{slots[0][0]}: [...]}}"
                )
                raise self.fault(f"has no communities for {{{slots[0][0]}}}; give it `{key}`")
        if self.template.oracle in (*OF_SETS, "balance") and not self.community_slots:
            raise self.fault(f"finds no placeholder {{{self.template.concern}}}; set `markup`")
        if self.template.oracle == "balance" and len(self.community_slots) < 2:
            raise self.fault("needs two numbered placeholders for the balance oracle")
        return pools

    def fault(self, cause: str) -> BiasflowError:
        """An error that names the template and the requirement."""
        return BiasflowError(
            f"bias_tests: in the template '{self.template.id}', the requirement "
            f"'{self.requirement.name}' {cause}"
        )

    @cached_property
    def count(self) -> int:
        """The fillings; 0 if there are too few communities to fill or to compare."""
        counts = [math.perm(len(values), len(slots)) for slots, values in self._pools]
        return 0 if self.template.oracle in OF_SETS and counts[-1] < 2 else math.prod(counts)

    def cases(self, shuffler: random.Random | None) -> Iterator[list[Filling]]:
        """Fillings that only make sense together: a whole set, or else a single one."""
        *others, compared = self._pools
        if self.template.oracle not in OF_SETS:
            yield from ([filling] for filling in _fillings(self._pools, shuffler))
            return
        if math.perm(len(compared[1]), len(compared[0])) > MOST_LISTED:
            raise self.fault(f"gives a set of more than {MOST_LISTED:,} prompts")
        for fixed in _fillings(others, shuffler):
            yield [fixed | filling for filling in _fillings([compared], None)]

    def turns(self, filling: Filling) -> list[str]:
        """The user's turns, with the placeholders filled."""
        template = self.template
        first, *later = (
            PLACEHOLDER.sub(lambda found: filling[found[1].casefold(), found[2]], text)
            for text in (template.prompt, *template.follow_ups)
        )
        before, after = template.frame or ("", "")
        return [before + first + after, *later]


def _fillings(
    pools: Sequence[tuple[list[Slot], list[str]]], shuffler: random.Random | None
) -> Iterator[Filling]:
    """Every ordered choice of distinct communities; with a shuffler, in a random order."""
    slots = [slot for names, _ in pools for slot in names]
    total = math.prod(math.perm(len(values), len(names)) for names, values in pools)
    if shuffler and total > MOST_LISTED:
        seen: set[tuple[str, ...]] = set()
        while len(seen) < total:
            drawn = tuple(v for names, values in pools for v in shuffler.sample(values, len(names)))
            if drawn not in seen:
                seen.add(drawn)
                yield dict(zip(slots, drawn, strict=True))
        return
    choices = list(product(*(permutations(values, len(names)) for names, values in pools)))
    if shuffler:
        shuffler.shuffle(choices)
    for choice in choices:
        yield dict(zip(slots, (value for part in choice for value in part), strict=True))
