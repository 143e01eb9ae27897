"""The study file. This one definition gives validation, defaults and the JSON schema."""

from typing import Any

from pydantic import create_model

from biasflow.experiments.registry import EXPERIMENTS
from biasflow.results.study import BaseStudy

_SECTIONS: dict[str, Any] = {
    name: (kind.settings_type | None, None) for name, kind in EXPERIMENTS.items()
}
Study: type[BaseStudy] = create_model(
    "Study",
    __base__=BaseStudy,
    __doc__="A biasflow study: models, and the experiments to run on them.",
    **_SECTIONS,
)
