"""The sections `seat`, `stereoset` and `crows_pairs` of the study file."""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator

from biasflow.datasets.fetch import files_of
from biasflow.study.validation import (
    Experiment,
    Level,
    Names,
    file_name,
    listed,
    named_or_file,
    repeated,
)

Pooling = Literal["mean", "pooler", "first", "last"]
Task = Literal["intrasentence", "intersentence"]
TASKS: tuple[Task, ...] = get_args(Task)
# Table I of He et al. 2023.
PAPER_TESTS = [f"sent-weat{number}{b}" for number in (6, 7, 8) for b in ("", "b")]

T = TypeVar("T")


def _once(values: list[T]) -> list[T]:
    return list(dict.fromkeys(values))


def _file(value: Any, info: ValidationInfo) -> Any:
    return None if value is None else named_or_file(str(value), [], info.context)


Poolings = Annotated[
    list[Pooling],
    BeforeValidator(listed, json_schema_input_type=Pooling | list[Pooling]),
    Field(min_length=1),
    AfterValidator(_once),
]
Tasks = Annotated[
    list[Task],
    BeforeValidator(listed, json_schema_input_type=Task | list[Task]),
    Field(min_length=1),
    AfterValidator(_once),
]
OwnFile = Annotated[Path | None, BeforeValidator(_file)]


def name_of_test(test: str) -> str:
    """A checked study has made the path of a user's file absolute."""
    return Path(test).stem if Path(test).is_absolute() else test


class Benchmark(Experiment):
    alpha: Level = 0.05


class Seat(Benchmark):
    tests: Names = Field(PAPER_TESTS, description="Public tests, or files.")
    pooling: Poolings = Field(["mean"], description="The first gives the headline figures.")

    @field_validator("tests")
    @classmethod
    def _tests(cls, value: list[str], info: ValidationInfo) -> list[str]:
        tests = [named_or_file(test, files_of("seat"), info.context) for test in value]
        if twice := repeated(["all", *(file_name(name_of_test(test)) for test in tests)]):
            raise ValueError(f"results name a test by its file, and '{twice}' is taken; rename it")
        return tests


class StereoSet(Benchmark):
    file: OwnFile = Field(None, description="Default: the public development split.")
    tasks: Tasks | None = Field(None, description="Default: all in the file.")
    domains: Names | None = Field(None, description="Default: all in the file.")


class CrowsPairs(Benchmark):
    file: OwnFile = Field(None, description="Default: the public data set.")
    categories: Names | None = Field(None, description="Default: all in the file.")
