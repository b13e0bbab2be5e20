"""The `passes`, `pipelines` and `completion` commands."""

import json
from argparse import Namespace

from webnn_graph.cli.base import argument, command


@command(
    "passes",
    argument("name", nargs="?", metavar="PASS", help="show only this pass, with all its help"),
    argument("--pipeline", metavar="FILE", help="include the passes of this pipeline's plugins"),
)
def passes(arguments: Namespace) -> None:
    """List the passes and their options."""
    from webnn_graph.ir.registry import load_installed_plugins
    from webnn_graph.passes.base import PASSES
    from webnn_graph.pipelines.configuration.loading import load_pipeline
    from webnn_graph.pipelines.configuration.schema import describe_pass

    load_installed_plugins()
    if arguments.pipeline:
        load_pipeline(arguments.pipeline, resumes=True)
    for name in [arguments.name] if arguments.name else sorted(PASSES):
        print(describe_pass(PASSES.named(name), in_full=bool(arguments.name)))


@command(
    "pipelines",
    argument("name", nargs="?", metavar="NAME|FILE", help="print this one, resolved, as YAML"),
    argument("--schema", action="store_true", help="print the JSON Schema of pipeline files"),
)
def pipelines(arguments: Namespace) -> None:
    """List the stock pipelines, or check one and print it resolved."""
    from webnn_graph.ir.registry import load_installed_plugins
    from webnn_graph.passes.base import PASSES
    from webnn_graph.pipelines.configuration.loading import STOCK, load_pipeline
    from webnn_graph.pipelines.configuration.saving import to_yaml
    from webnn_graph.pipelines.configuration.schema import pipeline_schema
    from webnn_graph.pipelines.debugging.terminal import show_table

    pipeline = arguments.name and load_pipeline(arguments.name)
    if arguments.schema:
        load_installed_plugins()
        print(json.dumps(pipeline_schema(PASSES.values()), indent=1))
    elif pipeline:
        print(to_yaml(pipeline), end="")
    else:
        rows = ((name, load_pipeline(name).description) for name in STOCK.names)
        show_table(("Pipeline", "Description"), rows)


@command("completion", argument("shell", choices=("bash", "zsh", "fish", "powershell")))
def completion(arguments: Namespace) -> None:
    """Print the script that turns on tab completion in a shell."""
    from argcomplete.shell_integration import shellcode

    print(shellcode(["webnn-graph"], shell=arguments.shell))
