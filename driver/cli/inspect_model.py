"""The `inspect` command."""

import json
import textwrap
from argparse import Namespace
from pathlib import Path
from typing import Any

from webnn_graph.cli.base import argument, command
from webnn_graph.cli.options import CONVERSION_FLAGS, given_options, typed_flags


@command(
    "inspect",
    argument("model", type=Path, metavar="MODEL", help="the ONNX model"),
    argument("--json", action="store_true", help="print the report as JSON"),
    *CONVERSION_FLAGS,
)
def inspect(arguments: Namespace) -> None:
    """Show a model's interface, dimensions, operators and weights, and how to convert it."""
    from webnn_graph.inspection import inspect_model

    report = inspect_model(arguments.model, given_options(arguments), typed_flags(arguments))
    if arguments.json:
        print(json.dumps(report, indent=2))
    else:
        _show(report)


def _show(report: dict[str, Any]) -> None:
    from webnn_graph.pipelines.debugging.terminal import printable, show_table

    tables: dict[tuple[str, ...], list[tuple[str, ...]]] = {
        ("Input", "Type"): [(x["name"], _type(x)) for x in report["inputs"]],
        ("Output", "Type"): [(x["name"], _type(x)) for x in report["outputs"]],
        ("Dimension", "Bound by", "Flag"): [
            (x["name"], _binding(x), x["flag"]) for x in report["dimensions"]
        ],
        ("Operator", ">Nodes", f"For {report['target']}"): [
            (x["name"], f"{x['count']:,}", ": ".join(filter(None, (x["status"], x["reason"]))))
            for x in report["operators"]
        ],
        ("Weights", ">Bytes"): [
            *((dtype, f"{size:,}") for dtype, size in report["weights"]["bytes_by_type"].items()),
            (f"all {report['weights']['tensors']:,} tensors", f"{report['weights']['bytes']:,}"),
            ("the largest", f"{report['weights']['largest_bytes']:,}"),
        ],
    }
    for headings, rows in tables.items():
        if rows:
            show_table(headings, rows)
            print()
    for sizes, prefix in ("At fixed sizes", ""), ("With dynamic sizes", "dynamic_"):
        if line := report.get(f"{prefix}command"):
            problem = report[f"{prefix}problem"] or ""
            print(f"{sizes}, this {'is refused' if problem else 'converts it'}:")
            print(textwrap.indent("\n".join(map(printable, [line, *problem.splitlines()])), "  "))


def _type(port: dict[str, Any]) -> str:
    return f"{port['type']}[{', '.join(map(str, port['shape']))}]" if port["type"] else "unknown"


def _binding(dimension: dict[str, Any]) -> str:
    if dimension["value"] is None:
        return str(dimension["source"] or "nothing yet")
    return f"{dimension['source']}: {dimension['value']}"
