"""Attention whose cache has a length that is data."""

from typing import Any

from webnn_graph.ir.caches import GROUPED_ATTENTION, TOTAL_LENGTH, has_length_from_data
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.host_rules import host_rule, is_data
from webnn_graph.ir.onnx.reading_sizes import as_sizes
from webnn_graph.ir.onnx.rules import APPLICATION, MICROSOFT, RULES


@host_rule("GroupQueryAttention", dialect=MICROSOFT)
def group_query_attention(*inputs: Value, **attributes: Any) -> Any:
    """The host reads the total length, so the cache may be preallocated or grow."""
    if not (has_length_from_data(APPLICATION.get().node) and is_data(inputs[TOTAL_LENGTH])):
        return None
    arguments = (as_sizes(x) if i == TOTAL_LENGTH else x for i, x in enumerate(inputs))
    return RULES[GROUPED_ATTENTION](*arguments, **attributes)
