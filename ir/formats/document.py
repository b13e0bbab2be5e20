"""A graph as `.webnn` and JSON files hold it: the form that their readers and writers share."""

import re
from typing import Any, Literal, NotRequired, TypedDict

from webnn_graph.ir.tensors import Tensor
from webnn_graph.ir.types import WEBNN_TYPES

JSON_FORMAT = "webnn-graph-json"
NOTES_KEY = "webnnGraphNotes"
SHORT_TYPES = {dtype: re.sub("float|u?int", dtype[0], dtype) for dtype in WEBNN_TYPES}  # f32, u8
IDENTIFIER = r"[A-Za-z_/$][A-Za-z0-9_./]*"
NON_FINITE = {"inf": "Infinity", "-inf": "-Infinity", "nan": "NaN"}
# The only options in which a file can hold a dynamic size.
DYNAMIC_OPTIONS = {"webnn.reshape": "newShape", "webnn.expand": "newShape", "webnn.slice": "sizes"}


class DynamicSize(TypedDict):
    name: str
    maxSize: int


class Declaration(TypedDict):
    dataType: str
    shape: list[int | DynamicSize]


class WeightsInit(TypedDict):
    kind: Literal["weights"]
    ref: str


class ScalarInit(TypedDict):
    kind: Literal["scalar"]
    value: float


class BytesInit(TypedDict):
    kind: Literal["inlineBytes"]
    bytes: Tensor  # of any type: only its bytes count, and they are streamed


Init = WeightsInit | ScalarInit | BytesInit


class Constant(TypedDict):
    dataType: str
    shape: list[int]
    init: Init


class Statement(TypedDict):
    id: str
    op: str
    inputs: list[str]
    options: dict[str, Any]
    outputs: list[str] | None


class Range(TypedDict):
    min: int
    max: int


class PaddedSize(TypedDict):
    input: str  # takes the true size, as int32[1]
    holds: str  # the size that must fit into the capacity
    capacity: int


class PaddingNote(TypedDict):
    dimensions: dict[str, PaddedSize]
    inputs: dict[str, list[int | str]]  # the true shapes, by the model's names
    outputs: dict[str, list[int | str]]
    caches: dict[str, str]


class Notes(TypedDict, total=False):
    """What the formats have no slot for. Other readers skip it: in text it is comments."""

    names: dict[str, str]  # an input's or output's name in the file -> in the model
    types: dict[str, str]  # by the model's name, where its type was another
    removedInputs: list[str]
    emptyOutputs: dict[str, Declaration]
    outputOrder: list[str]
    dimensions: dict[str, Range]
    constraints: list[str]
    padding: PaddingNote
    weights: str  # within the graph's folder, where a search would not find it
    manifest: str
    digest: str  # of the weights
    origins: dict[str, list[str]]  # a node's first result -> ONNX nodes


class Document(TypedDict):
    name: NotRequired[str]
    version: int
    quantized: bool
    inputs: dict[str, Declaration]
    consts: dict[str, Constant]
    nodes: list[Statement]
    outputs: dict[str, str]
    notes: Notes


def result_names(statement: Statement) -> list[str]:
    return statement["outputs"] or [statement["id"]]
