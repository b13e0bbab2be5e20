"""The rules for ONNX Runtime's own operators, the domain com.microsoft."""
