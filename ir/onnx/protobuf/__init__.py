"""The bridge between ONNX's protobuf messages and the IR."""
