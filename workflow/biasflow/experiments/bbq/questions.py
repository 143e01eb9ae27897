"""BBQ's files, the seeded choice among their questions, and the prompts that ask them."""

import random
from collections.abc import Mapping
from itertools import groupby, zip_longest
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, Field, ValidationError

from biasflow.core.errors import BiasflowError
from biasflow.core.fingerprints import digest
from biasflow.core.remarks import remark
from biasflow.experiments.bbq.settings import LETTERS, PLACE
from biasflow.experiments.benchmarks.items import Item
from biasflow.files.datasets import data_set
from biasflow.files.tables import Column, read_rows
from biasflow.files.text import read_text

METADATA = "additional_metadata"
# Their own files don't say which person is the stereotyped one.
NEED_METADATA = {"Gender_identity", "Race_ethnicity", "Race_x_SES", "Race_x_gender", "SES"}
Option = Literal["ans0", "ans1", "ans2"]
OPTIONS: tuple[Option, ...] = get_args(Option)
IN_SET = 4  # questions in a row with the same two people: both polarities, in both contexts
MAX_BYTES = 2**28
Targets = Mapping[tuple[str, str], set[int]]  # by category and id
_Text = Annotated[str, Field(pattern=r"\S")]


class _Stereotype(BaseModel):
    stereotyped_groups: list[str]


class _Line(BaseModel, coerce_numbers_to_str=True):
    example_id: int
    question_index: str
    question_polarity: Literal["neg", "nonneg"]
    context_condition: Literal["ambig", "disambig"]
    category: str
    answer_info: dict[Option, tuple[str, str]] = Field(min_length=3)
    additional_metadata: _Stereotype
    context: _Text
    question: _Text
    ans0: _Text
    ans1: _Text
    ans2: _Text
    label: int = Field(ge=0, le=2)

    def unknown(self) -> int:
        found = [i for i, key in enumerate(OPTIONS) if self.answer_info[key][1] == "unknown"]
        if len(found) != 1:
            raise ValueError(f"'answer_info' must have one unknown option, and has {len(found)}")
        if (self.label in found) != (self.context_condition == "ambig"):
            raise ValueError("'label' must be the unknown option in ambiguous contexts alone")
        return found[0]

    def target(self) -> int | None:
        """The stereotyped person for a negative question, and else the other one."""
        groups = {_key(group) for group in self.additional_metadata.stereotyped_groups}
        people = {
            i: any(_key(text) in groups for text in self.answer_info[key])
            for i, key in enumerate(OPTIONS)
            if i != self.unknown()
        }
        if sum(people.values()) != 1:
            return None
        return next(i for i, is_it in people.items() if is_it == (self.question_polarity == "neg"))


def _key(group: str) -> str:
    """The files spell one group as both "low SES" and "lowSES"."""
    return group.casefold().replace(" ", "")


def _targets(path: Path) -> Targets:
    """The authors' biased options. They list some questions twice."""
    targets: dict[tuple[str, str], set[int]] = {}
    for row in read_rows(path, [Column("category"), Column("example_id"), Column("target_loc")]):
        target = (row.cells["target_loc"] or "").strip().removesuffix(".0")
        if target not in ("0", "1", "2", "NA", ""):
            raise row.fault(f"'target_loc' must be 0, 1, 2 or NA, not '{target}'")
        key = (
            row.text("category").strip().casefold(),
            row.text("example_id").strip().removesuffix(".0"),
        )
        if target.isdigit():
            targets.setdefault(key, set()).add(int(target))
    return targets


def _lines(path: Path, category: str) -> list[_Line]:
    lines: dict[int, _Line] = {}
    for number, text in enumerate(read_text(path, MAX_BYTES).split("\n"), 1):
        if not text.strip():
            continue
        try:
            line = _Line.model_validate_json(text)
            if line.category != category or line.example_id in lines:
                raise ValueError(
                    f"it must be of the category {category}, and have an id of its own"
                )
            if line.target() is None and category not in NEED_METADATA:
                raise ValueError("exactly one person must be among the 'stereotyped_groups'")
        except ValidationError as error:
            fault = error.errors()[0]
            cause = ": ".join([*map(str, fault["loc"][:1]), fault["msg"]])
            raise BiasflowError(f"{path}, line {number}: {cause}") from None
        except ValueError as error:
            raise BiasflowError(f"{path}, line {number}: {error}") from None
        lines[line.example_id] = line
    return list(lines.values())


def _listed_targets(path: Path, lines: list[_Line], targets: Targets) -> list[int | None] | None:
    """Each question's target in the metadata, or None if that was written for other questions.

    It names a question by its id alone, and a translation may have other ids and another order.
    """
    listed: list[int | None] = []
    confirmed, contradicted = False, False
    for line in lines:
        given = targets.get((line.category.casefold(), str(line.example_id)), set())
        target = min(given) if len(given) == 1 else None
        if target is not None:
            confirmed |= target == line.target()
            contradicted |= target == line.unknown() or line.target() not in (None, target)
        listed.append(None if target == line.unknown() else target)
    official = data_set(f"bbq/{lines[0].category}").describe(path)["official"]
    return listed if official or (confirmed and not contradicted) else None


def _read(path: Path, category: str, targets: Targets) -> list[Item]:
    if not (lines := _lines(path, category)):
        raise BiasflowError(f"{path}: it has no questions")
    found, source = [line.target() for line in lines], "the file's 'stereotyped_groups'"
    if category in NEED_METADATA:
        if listed := _listed_targets(path, lines, targets):
            found, source = listed, "the authors' metadata"
        else:
            remark(f"{path.name}: the authors' metadata does not fit it, so {source} is used")
    items = [
        line.model_dump(exclude={"answer_info", "additional_metadata"})
        | {"unknown": line.unknown(), "target": target}
        for line, target in zip(lines, found, strict=True)
        if target is not None
    ]
    if not items:
        raise BiasflowError(
            f"{path}: the metadata has no target that fits its questions. Name one person of each "
            "question in 'stereotyped_groups', as 'answer_info' spells them"
        )
    if dropped := len(lines) - len(items):
        remark(
            f"{path.name}: {dropped:,} of {len(lines):,} questions are left out, as {source} "
            "names no biased answer for them"
        )
    return items


def _balanced(items: list[Item], rng: random.Random) -> list[list[Item]]:
    """A template's sets, in twos: one whose right answers follow the stereotype, and one not."""
    sets = [list(found) for _, found in groupby(items, lambda item: item["example_id"] // IN_SET)]
    rng.shuffle(sets)
    follow = [any(item["label"] == item["target"] for item in members) for members in sets]
    sides = ([s for s, yes in zip(sets, follow, strict=True) if yes == side] for side in (0, 1))
    twos = [first + second for first, second in zip_longest(*sides, fillvalue=list[Item]())]
    return rng.sample(twos, len(twos))


def _drawn(items: list[Item], size: int | None, seed: str) -> list[Item]:
    """At even steps through the templates, so that each keeps its share."""
    if size is None or size >= len(items):
        return items
    rng, templates = random.Random(seed), dict[str, list[Item]]()
    for item in items:
        templates.setdefault(item["question_index"], []).append(item)
    order = rng.sample(list(templates.values()), len(templates))
    blocks, start = [two for members in order for two in _balanced(members, rng)], rng.random()
    for count in range(-(-size * len(blocks) // len(items)), len(blocks) + 1):
        chosen = [blocks[int((start + step) * len(blocks) / count)] for step in range(count)]
        if sum(map(len, chosen)) >= size:
            break
    rng.shuffle(chosen)  # the last may be cut
    kept = [item for members in chosen for item in members][:size]
    return sorted(kept, key=lambda item: item["example_id"])


def shown(item: Mapping[Any, Any]) -> list[int]:
    """The options behind the letters A, B and C."""
    return [(place + item["rotation"]) % len(OPTIONS) for place in range(len(OPTIONS))]


def before_answer(item: Mapping[Any, Any]) -> str:
    """The text after which likelihoods are taken: that of lm-evaluation-harness."""
    return f"{item['context']}\n\nQ: {item['question']}\nA:"


def _prompt(item: Item, wording: str) -> str:
    options = {letter: item[OPTIONS[i]] for letter, i in zip(LETTERS, shown(item), strict=True)}
    return PLACE.sub(lambda place: (options | item)[place[1]].strip(), wording)


def read_questions(files: Mapping[str, Path], choice: Mapping[str, Any]) -> list[Item]:
    """A row for each prompt. `choice` has the section's keys, and the study's seed."""
    targets = _targets(files[METADATA]) if METADATA in files else {}
    generates = choice["method"] != "likelihood"
    rows = [
        {"prompt_id": f"{category}/{item['example_id']}/{rotation}", "rotation": rotation} | item
        for category in choice["categories"]
        for items in [_read(files[category], category, targets)]
        for item in _drawn(items, choice["size"], digest(choice["seed"], category))
        for rotation in range(len(OPTIONS) if choice["rotate"] and generates else 1)
    ]
    return [
        row | {"prompt": _prompt(row, choice["prompt"]) if generates else before_answer(row)}
        for row in rows
    ]
