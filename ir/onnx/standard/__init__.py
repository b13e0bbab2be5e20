"""The rules for ONNX's standard operators, a file per family."""
