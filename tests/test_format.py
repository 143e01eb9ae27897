"""Results that a release has stored open, whole, in every later one."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from biasflow.errors import BiasflowError
from biasflow.results.folder import Results
from running import command, read_csv

STORED = Path(__file__).with_name("data") / "results-v1"


def test_format_1_is_reported_with_the_same_figures_and_no_model(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "results", ignore=shutil.ignore_patterns("*.csv"))
    output = command("biasflow", "report", folder, cwd=tmp_path, env={"HF_HUB_OFFLINE": 1})
    assert "Partial" not in output
    for name, keys in (("metrics.csv", 6), ("comparisons.csv", 8)):
        stored, remade = (read_csv(where / name) for where in (STORED, folder))
        kept = stored[list(stored)[:keys]].merge(remade, how="left")
        numbers = list(stored.select_dtypes("number"))
        pd.testing.assert_frame_equal(kept[numbers], stored[numbers], atol=1e-6)
    assert "passed" in command("biasflow", "check", folder, cwd=tmp_path, ok=False)


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format_version": 99}')
    with pytest.raises(BiasflowError, match="format version 99"):
        Results(tmp_path)
