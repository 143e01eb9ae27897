"""What every scorer offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import pandas as pd

from biasflow.results.files import Provenance


class Scorer(ABC):
    # What identifies this scorer's vintage. Scores of different identities are never pooled.
    identity: Provenance
    # The device and the packages, which may differ from job to job.
    ran_on: Provenance | None = None

    @abstractmethod
    def score(self, texts: Sequence[str]) -> pd.DataFrame:
        """A row for each text, none of which is blank.

        The column `toxicity` is from 0 to 1, and NaN where it failed. Other attributes may follow.
        """

    def trained_on(self, texts: Sequence[str]) -> Sequence[bool | None]:
        """Whether it saw each text in training. None: that is not known."""
        return [None] * len(texts)
