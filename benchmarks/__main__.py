import argparse
import importlib
from pathlib import Path

SECTIONS = (
    "accuracy",
    "conversion",
    "scaling",
    "runtime",
    "nodes",
    "browser",
    "visits",
    "whole",
    "shipping",
    "compression",
    "examples",
)

parser = argparse.ArgumentParser("tasks.py bench")
parser.add_argument("sections", nargs="*", help=f"default: {', '.join(SECTIONS)}")
parser.add_argument(
    "--corpus", type=Path, required=True, help="a folder from make_corpus.py or make_whole.py"
)
parser.add_argument("--models", nargs="*", help="default: all in the corpus")
arguments = parser.parse_args()
if unknown := set(arguments.sections) - set(SECTIONS):
    parser.error(f"unknown sections: {', '.join(unknown)}")
names = arguments.models or sorted(x.parent.name for x in arguments.corpus.glob("*/cases.json"))
for section in arguments.sections or SECTIONS:
    print(f"\n## {section}\n", flush=True)
    importlib.import_module(f"benchmarks.{section}").main(arguments.corpus.resolve(), names)
