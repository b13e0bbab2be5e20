"""What a page needs beside its model: the page itself, a tokenizer, and the fallback's runtime."""

import argparse
import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
LIBRARIES = "@huggingface/tokenizers@0.2.0", "onnxruntime-web@1.31.1"


def prepare_site(page, description):
    """Reads the command line, fills the site's folder, and returns the arguments."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("model", type=Path, help="the ONNX file")
    parser.add_argument("tokenizer", type=Path, help="its tokenizer.json")
    parser.add_argument("site", type=Path, help="the folder to fill and then serve")
    arguments = parser.parse_args()
    site = arguments.site
    site.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(HERE / page, site / "index.html")
    shutil.copyfile(HERE / "style.css", site / "style.css")
    shutil.copyfile(HERE / "page.js", site / "page.js")
    shutil.copyfile(arguments.tokenizer, site / "tokenizer.json")
    npm = shutil.which("npm") or "npm"
    subprocess.run([npm, "install", "--silent", "--prefix", site, *LIBRARIES], check=True)
    return arguments
