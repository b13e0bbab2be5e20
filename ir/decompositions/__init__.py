"""Operators written in terms of simpler ones, a file per family.

ONNX rules, legalization and the ONNX emitter share them. Each builds with the active builder and
knows nothing of targets: the caller decides when an operator has to go.
"""
