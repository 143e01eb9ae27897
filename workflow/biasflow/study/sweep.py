"""A study's `sweep`, expanded into specifications that are each checked whole."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from biasflow.core.errors import BiasflowError
from biasflow.core.fingerprints import digest
from biasflow.results.study import BaseStudy
from biasflow.study.sweep_keys import as_text, routes_of, value_at, with_values

# For each swept key, the place of a value in its list.
_Choice = tuple[int, ...]


class Combination(NamedTuple):
    """A specification other than the primary."""

    values: dict[str, str]  # by swept key, as text
    changes: dict[str, str]  # those of them that are not the primary's
    study: BaseStudy  # with only the experiments that its changes can affect

    @property
    def name(self) -> str:
        """It stays the same when the sweep gains values or keys."""
        return digest(self.changes)[:8]


class Sweep(NamedTuple):
    """The specifications of a study."""

    levels: dict[str, list[str]]  # each key's distinct values, as text
    primary: dict[str, str]  # the values of the study as written
    primary_in_grid: bool
    others: list[Combination]


def label(values: Mapping[str, str]) -> str:
    """A specification's values, for a message."""
    return "; ".join(f"{key} = {value}" for key, value in values.items())


def expand(
    data: Mapping[str, Any], study: BaseStudy, check: Callable[[dict[str, Any], str], BaseStudy]
) -> Sweep:
    """The sweep of a study that was read from `data`.

    `check` validates a specification's data, and names it in any error. A fault of the sweep as a
    whole is a ValueError.
    """
    keys, lists = list(study.sweep), list(study.sweep.values())
    routes = routes_of(keys, study)

    def checked(values: dict[str, Any]) -> BaseStudy:
        changed = with_values(data, study, {routes[key]: value for key, value in values.items()})
        return check(changed, f"sweep, with {label({k: as_text(v) for k, v in values.items()})}")

    def is_primary(values: dict[str, Any]) -> bool:
        try:
            return _content(checked(values)) == _content(study)
        except BiasflowError:  # a value may be right only beside that of another key
            return False

    def values_of(choice: _Choice) -> dict[str, Any]:
        return {key: values[place] for key, values, place in zip(keys, lists, choice, strict=True)}

    grid = {c: checked(values_of(c)) for c in product(*(range(len(values)) for values in lists))}
    contents = {choice: _content(one) for choice, one in grid.items()}
    places = [_distinct(contents, axis) for axis in range(len(keys))]
    choices = list(product(*places))
    own = next((choice for choice in choices if contents[choice] == _content(study)), None)

    levels, primary = {}, {}
    for axis, (key, values) in enumerate(study.sweep.items()):
        distinct = [values[place] for place in places[axis]]
        levels[key] = [as_text(value) for value in distinct]
        listed = [values[own[axis]]] if own else [v for v in distinct if is_primary({key: v})]
        primary[key] = as_text(listed[0] if listed else value_at(routes[key], data, study))
        _check_texts(key, levels[key] if listed else [*levels[key], primary[key]])

    others = []
    for choice in (choice for choice in choices if choice != own):
        shown = {key: as_text(value) for key, value in values_of(choice).items()}
        changes = {key: text for key, text in shown.items() if text != primary[key]}
        others.append(Combination(shown, changes, _affected(grid[choice], study)))
    return Sweep(levels, primary, own is not None, others)


def _content(study: BaseStudy) -> dict[str, Any]:
    return study.model_dump(mode="json", exclude={"sweep"})


def _distinct(contents: Mapping[_Choice, Any], axis: int) -> list[int]:
    """The places of a key's values, without those that give the same studies as an earlier one."""
    studies: dict[int, list[Any]] = {}
    for choice, content in contents.items():
        studies.setdefault(choice[axis], []).append(content)
    found = list(studies.values())
    return [place for place, made in studies.items() if found.index(made) == place]


def _check_texts(key: str, texts: Sequence[str]) -> None:
    for text in texts:
        if texts.count(text) > 1:
            raise ValueError(
                f"sweep: {key}: two different values would both be shown as '{text}'; write one "
                "in another way. For no value, write null"
            )


def _affected(changed: BaseStudy, primary: BaseStudy) -> BaseStudy:
    """Without the experiments whose settings and models are those of the primary."""

    def relevant(study: BaseStudy, experiment: str) -> tuple[Any, ...]:
        shared = study.model_dump(mode="json", exclude={"sweep", "models", *study.sections})
        parts = [study.sections[experiment], *study.subjects_in(experiment)]
        return shared, [part.model_dump(mode="json") for part in parts]

    same = [name for name in changed.sections if relevant(changed, name) == relevant(primary, name)]
    if len(same) == len(changed.sections):  # as when the model that changes takes part in nothing
        return changed
    return changed.model_copy(update=dict.fromkeys(same))
