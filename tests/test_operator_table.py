import runpy
from pathlib import Path

import pytest


@pytest.mark.parametrize("script", ["operator_table.py", "ops_reference.py"])
def test_the_generated_page_is_current(script):
    generator = runpy.run_path(str(Path(__file__).parents[1] / "docs" / script))
    written = generator["PAGE"].read_text(encoding="utf-8")
    assert written == generator["page"](), f"run docs/{script}"
