"""Sets up `.venv` if need be, then runs a task: `python3 tasks.py demo|test|lint|bench [ARGS]`."""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
CACHE = ROOT / ".cache"


def call(*command: str | Path, cwd: Path = ROOT) -> None:
    if status := subprocess.call(command, cwd=cwd):
        sys.exit(status)


def environment(folder: Path, *requirements: str | Path) -> Path:
    """The folder of programs of a virtual environment that has the requirements."""
    programs = folder / ("Scripts" if os.name == "nt" else "bin")
    files = [ROOT / "pyproject.toml", *(x for x in requirements if isinstance(x, Path))]
    wanted = repr(requirements).encode() + b"".join(x.read_bytes() for x in files)
    stamp = folder / f"installed-{hashlib.sha256(wanted).hexdigest()[:16]}"
    if not stamp.exists():
        if not programs.exists():
            venv.create(folder, with_pip=True)
        pip = programs / "python", "-m", "pip", "--disable-pip-version-check"
        call(*pip, "install", "--quiet", *requirements)
        stamp.touch()
    return programs


def demo(*_: str) -> None:
    programs, folder = environment(ROOT / ".venv", "-e", "."), ROOT / "build" / "demo"
    folder.mkdir(parents=True, exist_ok=True)
    call(programs / "python", ROOT / "examples" / "tiny_model.py", "model.onnx", cwd=folder)
    dynamic = "--experimental-dynamic-inputs"
    call(programs / "webnn-graph", "convert-onnx", "--input", "model.onnx", dynamic, cwd=folder)
    call(programs / "webnn-graph", "verify", "model.onnx", dynamic, cwd=folder)
    print(f"The files are in {folder}")


def test(*arguments: str) -> None:
    programs = environment(ROOT / ".venv", "-e", ".[test]")
    call(programs / "python", "-m", "pytest", "-q", "-n", "auto", *arguments)


def lint(*_: str) -> None:
    # mypy and import-linter cannot follow an editable install, so they read a real one.
    programs = environment(CACHE / "lint", ".[lint]")
    call(programs / "python", "-m", "pip", "install", "--quiet", "--no-deps", ".")
    call(programs / "ruff", "check", ".")
    call(programs / "ruff", "format", "--check", ".")
    call(programs / "mypy", "-p", "webnn_graph")
    call(programs / "mypy", "tests/ir/ops_typing.py")
    call(programs / "lint-imports")
    npm = shutil.which("npm") or sys.exit("Linting the JavaScript needs Node.js and npm.")
    call(npm, "install", "--silent")
    call(npm, "run", "--silent", "lint")


def bench(*arguments: str) -> None:
    # Not editable, so that it is timed as users have it: with compiled bytecode.
    programs = environment(CACHE / "bench", ".[test,bench]")
    call(programs / "python", "-m", "pip", "install", "--quiet", "--no-deps", ".")
    if not any(x.startswith("--corpus") for x in arguments):
        exporter = environment(
            CACHE / "export", "-r", ROOT / "benchmarks" / "corpus-requirements.txt"
        )
        call(exporter / "python", "benchmarks/make_corpus.py", CACHE / "corpus")
        arguments = (*arguments, "--corpus", str(CACHE / "corpus"))
    call(programs / "python", "-m", "benchmarks", *arguments)


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (demo, test, lint, bench)}
    if sys.argv[1:2] == [] or sys.argv[1] not in tasks:
        sys.exit(__doc__)
    tasks[sys.argv[1]](*sys.argv[2:])
