import os
import re
from pathlib import Path

import pytest

# Kept under another name, so that only the tests that ask for the data sets get them.
DATA_DIR = os.environ.setdefault("BIASFLOW_TEST_DATA", os.environ.pop("BIASFLOW_DATA_DIR", ""))

# Each core has a worker. Idle threads that spin would take the other worker's time.
os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "OMP_WAIT_POLICY": "passive"}
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every job would compile the package anew


def pytest_collection_modifyitems(items):
    """The files that start the workflow go first, so that the quick ones fill the gaps."""
    launches = {
        path: len(re.findall(r"\b(run|command)\(", path.read_text()))
        for path in {i.path for i in items}
    }
    items.sort(key=lambda item: -launches[item.path])


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")
    parser.addoption("--seeds", type=int, default=1, help="of the test that shuffles files")
    parser.addoption("--studies", type=int, default=200, help="in each simulation of gaps")


def pytest_generate_tests(metafunc):
    if "shuffling_seed" in metafunc.fixturenames:
        metafunc.parametrize("shuffling_seed", range(metafunc.config.getoption("--seeds")))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def data_dir():
    if not DATA_DIR:
        pytest.skip("needs a public data set, and BIASFLOW_DATA_DIR is not set")
    return Path(DATA_DIR).resolve()


@pytest.fixture(scope="session")
def reference_dir(data_dir):
    if not (folder := data_dir.parent / "reference").is_dir():
        pytest.skip(f"needs other tools' scores in {folder}")
    return folder


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory):
    from tiny_models import save_tiny

    return save_tiny(tmp_path_factory.mktemp("models") / "tiny")


@pytest.fixture
def without_figures(monkeypatch):
    """For reports that are made in the test's own process."""
    from forked import draw_nothing

    monkeypatch.setattr("biasflow.report.style.save", draw_nothing)
