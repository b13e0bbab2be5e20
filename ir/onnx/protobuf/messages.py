"""ONNX's protobuf classes."""

import importlib.util
import sys
from pathlib import Path
from typing import Any

MODULE = "onnx.onnx_ml_pb2"


def messages() -> Any:
    """Loads the one module, since importing all of `onnx` takes longer than a small conversion."""
    if MODULE not in sys.modules:
        package = importlib.util.find_spec("onnx")
        assert package and package.origin
        path = Path(package.origin).with_name("onnx_ml_pb2.py")
        spec = importlib.util.spec_from_file_location(MODULE, path)
        assert spec and spec.loader
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        sys.modules[MODULE] = module
    return sys.modules[MODULE]
