"""All that a plugin needs to add a pass, an ONNX operator rule, an emitter or a frontend."""

from webnn_graph.emitters.base import Output, register_emitter
from webnn_graph.frontends.base import register_frontend
from webnn_graph.frontends.ir_text import parse_ir
from webnn_graph.ir import ops
from webnn_graph.ir.builder import Builder
from webnn_graph.ir.caches import Cache, find_caches
from webnn_graph.ir.errors import Error, InvalidGraph, Remedy, Unsupported
from webnn_graph.ir.formats.printer import print_graph
from webnn_graph.ir.graph import Graph, Node, Reference, Value
from webnn_graph.ir.networks import to_networkx
from webnn_graph.ir.onnx.rules import ints, known, opset, reference, rule, scalar, sizes
from webnn_graph.ir.operator import Trait, has_trait, having, options_of
from webnn_graph.ir.patterns import match, producer, sole_producer, uniform_value
from webnn_graph.ir.ports import rename_ports
from webnn_graph.ir.registry import Registry
from webnn_graph.ir.sizes import (
    Dimension,
    Size,
    Undecided,
    assume_at_least,
    assume_equal,
    at_least,
    equal,
    evaluate,
    lower_bound,
    maximum,
    minimum,
    simplify,
    upper_bound,
)
from webnn_graph.ir.types import TensorType
from webnn_graph.passes.base import Context, Pass, Settings, register_pass
from webnn_graph.passes.rewriting import apply_rewrites, rebuilt, rewrite, wrap

Registry.has_plugins = True

__all__ = [
    "Builder",
    "Cache",
    "Context",
    "Dimension",
    "Error",
    "Graph",
    "InvalidGraph",
    "Node",
    "Output",
    "Pass",
    "Reference",
    "Remedy",
    "Settings",
    "Size",
    "TensorType",
    "Trait",
    "Undecided",
    "Unsupported",
    "Value",
    "apply_rewrites",
    "assume_at_least",
    "assume_equal",
    "at_least",
    "equal",
    "evaluate",
    "find_caches",
    "has_trait",
    "having",
    "ints",
    "known",
    "lower_bound",
    "match",
    "maximum",
    "minimum",
    "ops",
    "opset",
    "options_of",
    "parse_ir",
    "print_graph",
    "producer",
    "rebuilt",
    "reference",
    "register_emitter",
    "register_frontend",
    "register_pass",
    "rename_ports",
    "rewrite",
    "rule",
    "scalar",
    "simplify",
    "sizes",
    "sole_producer",
    "to_networkx",
    "uniform_value",
    "upper_bound",
    "wrap",
]
