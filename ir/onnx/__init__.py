"""ONNX operators: how a rule registers and runs, the rules, and the bridge to protobuf."""
