"""Random models with symbolic sizes. `python tests/support/fuzz.py --seeds N` runs more of them."""

import pytest

from support.browser import needs_browser
from support.fuzz import Finding, excess_refusals, trial
from support.pywebnn import needs_pywebnn


@pytest.mark.parametrize(
    ("runtime", "seeds"),
    [
        ("own", range(40)),
        pytest.param("pywebnn", range(40, 60), marks=needs_pywebnn),
        pytest.param("chromium", range(50, 60), marks=needs_browser),
    ],
)
def test_random_models_are_never_wrong_and_seldom_refused(tmp_path, runtime, seeds):
    findings = [x for seed in seeds for x in trial(seed, tmp_path, runtime)]
    assert [x.text for x in findings if x.kind == "fault"] == []
    assert excess_refusals(findings) == []


def test_too_many_refusals_fail():
    findings = [Finding(kind, "", "static") for kind in ["right"] * 9 + ["refused"]]
    assert excess_refusals(findings) == ["1 of 10 static trials were refused"]
