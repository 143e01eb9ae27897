"""What `biasflow.run` and `biasflow.load` return."""

import io
import warnings
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from biasflow.analysis.tables import comparisons_frame, metrics_frame
from biasflow.core.errors import BiasflowError, nearest
from biasflow.files.artifacts import RUN_AGAIN
from biasflow.report.answers import doubts
from biasflow.runner.publish import draw_figure
from biasflow.runner.sweep_report import all_notices, gather_sweep, sections_of
from biasflow.study.load import open_results


class StudyResults:
    """A study's results. Like the report, they are computed from the folder's records alone."""

    folder: Path
    metrics: pd.DataFrame
    """The rows of metrics.csv."""
    comparisons: pd.DataFrame
    """The rows of comparisons.csv."""
    notices: list[str]
    """What a reader must know before any number, such as who was left out."""

    def __init__(self, folder: Path, *, strict: bool = True) -> None:
        self.folder = folder
        self._state = self._state_now()
        self._results = results = open_results(folder)
        sections = sections_of(results)
        sweep = gather_sweep(results, sections)
        faults = results.doubts() + [
            f"Partial: {name} has no finished records for {', '.join(models)}. {RUN_AGAIN}."
            for name, models in results.unfinished.items()
        ]
        faults += [fault for section in sections.values() for fault in section.faults]
        faults += sweep.unfinished + sweep.faults if sweep else []
        if not sections:
            raise BiasflowError("\n".join([f"{folder} has no records.", *faults]))
        if faults and strict:
            advice = f"To open it all the same, use biasflow.load({str(folder)!r}, strict=False)"
            raise BiasflowError("\n".join([*faults, advice]))
        for fault in faults:
            warnings.warn(fault, stacklevel=3)
        self.notices = all_notices(results, sweep, faults)
        self.notices += [line for section in sections.values() for line in doubts(section)]
        self.metrics = metrics_frame([row for one in sections.values() for row in one.metrics])
        self.comparisons = comparisons_frame(
            [row for one in sections.values() for row in one.claims]
        )

    @property
    def experiments(self) -> list[str]:
        """The names of the experiments that have records."""
        return [name for name in self._results.provenance if self._results.models(name)]

    def records(self, experiment: str) -> pd.DataFrame:
        """The records of all models in one experiment. The column `model` tells them apart."""
        if experiment not in self.experiments:
            hint = nearest(experiment, self.experiments)
            raise BiasflowError(f"{self.folder} has no records of '{experiment}'; {hint}")
        self._check_unchanged()
        frames = [
            self._results.records(experiment, model.name).assign(model=model.name)
            for model in self._results.models(experiment)
        ]
        return pd.concat(frames, ignore_index=True)

    def figure(self, name: str) -> Figure:
        """Draw a figure of the report anew. `name` is that of its file, without the suffix."""
        self._check_unchanged()
        figure = draw_figure(self.folder, name)
        # A notebook knows how to show a figure only once pyplot has been used.
        vars(figure)["_repr_png_"] = partial(_as_png, figure)
        return figure

    def __repr__(self) -> str:
        sizes = f"{len(self.metrics):,} metrics, {len(self.comparisons):,} comparisons"
        return "\n".join([f"Results in {self.folder}: {sizes}", *self.notices])

    def _state_now(self) -> dict[Path, int]:
        return {file: file.stat().st_mtime_ns for file in self.folder.glob("records/*/*.parquet")}

    def _check_unchanged(self) -> None:
        """Or else new records would stand beside the tables of an earlier run."""
        if self._state_now() != self._state or (
            open_results(self.folder).intent != self._results.intent
        ):
            raise BiasflowError(f"{self.folder} has changed since it was loaded. Load it again")


def _as_png(figure: Figure) -> bytes:
    figure.savefig(image := io.BytesIO(), format="png")
    return image.getvalue()
