import shlex

import pytest

from support.browser import needs_browser
from webnn_graph.cli import main


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")
    parser.addoption(
        "--browser-only", action="store_true", help="run the tests that need a browser"
    )


def pytest_collection_modifyitems(config, items):
    if config.getoption("--browser-only"):
        items[:] = [x for x in items if needs_browser.mark in x.iter_markers()]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"skipped: {report.longrepr}"
    return report


@pytest.fixture
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(capsys):
    """Runs a command line, checks its status, and gives what it printed as `out` and `err`."""

    def cli(line, status=0):
        actual, printed = main(shlex.split(line)), capsys.readouterr()
        assert actual == status, printed.err
        return printed

    return cli
