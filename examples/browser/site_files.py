"""What a page needs beside its model: the page itself, a vocabulary, and libraries from npm."""

import argparse
import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
FALLBACK = "onnxruntime-web@1.31.1"
TOKENIZERS = "@huggingface/tokenizers@0.2.0"


def prepare_site(page, description, vocabulary="tokenizer.json", library=TOKENIZERS, scripts=()):
    """Reads the command line, fills the site's folder, and returns the arguments."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("model", type=Path, help="the ONNX file")
    parser.add_argument("vocabulary", type=Path, help=f"the file to serve as {vocabulary}")
    parser.add_argument("site", type=Path, help="the folder to fill and then serve")
    arguments = parser.parse_args()
    site = arguments.site
    site.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(HERE / page, site / "index.html")
    for name in "style.css", "page.js", *scripts:
        shutil.copyfile(HERE / name, site / name)
    shutil.copyfile(arguments.vocabulary, site / vocabulary)
    npm = shutil.which("npm") or "npm"
    subprocess.run([npm, "install", "--silent", "--prefix", site, library, FALLBACK], check=True)
    return arguments
