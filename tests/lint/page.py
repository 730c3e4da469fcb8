"""tsc and Biome on the page's inline CSS and JS. With --fix, formats them in place first."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from assets import GAME, literals, named, padded
from examples_in_docs import SERVER

HERE = Path(__file__).resolve().parent
BIN = GAME.parent / ".tools" / "node" / "node_modules" / ".bin"
TSC = [BIN / "tsc", "--noEmit", "--allowJs", "--checkJs", "--strict", "--target", "es2023"]


def is_formatted(name, folder, fix):
    source, suffix = literals()[name].value, name.rpartition("_")[2].lower()
    command = [BIN / "biome", "format", f"--stdin-file-path=page.{suffix}"]
    run = subprocess.run(command, input=source, stdout=subprocess.PIPE, text=True, cwd=folder)
    run.check_returncode()
    formatted = "\n" + run.stdout
    if formatted != source and fix:
        GAME.write_text(GAME.read_text().replace(source, formatted))
    elif formatted != source:
        print(f"{name} is not formatted: run tests/lint/run --fix")
    return fix or formatted == source


def typed_examples():
    """tsc then fails on a field that the page's type lacks, invents or has wrong."""
    unread = ("frame", "records")  # the page asks for its records over HTTP
    lines = [
        f'/** @type {{{{type: string}} & Messages["{kind}"]}} */'
        f" const {kind} = {json.dumps(example)};"
        for kind, example in SERVER.items()
        if kind not in unread
    ]
    return "\n".join(lines)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copy(HERE / "biome.json", folder)
        styles, scripts = (named(suffix) for suffix in ("_CSS", "_JS"))
        passed = [is_formatted(name, folder, "--fix" in sys.argv) for name in styles + scripts]
        (folder / "game.css").write_text(padded(*styles))
        page = padded(*(name for name in scripts if name != "GATE_JS"))
        (folder / "game.js").write_text(page)
        (folder / "examples.js").write_text(padded("CORE_JS", "MESSAGES_JS") + typed_examples())
        (folder / "gate.js").write_text(padded("GATE_JS"))
        (folder / "core.js").write_text(
            padded("CORE_JS") + "\n/** @type {any} */ var structuredClone;"
        )
        for command in (
            [*TSC, "game.js"],
            [*TSC, "gate.js"],
            [*TSC, "examples.js"],
            [*TSC, "--lib", "es2023", "core.js"],  # with no DOM, which keeps the core pure
            [BIN / "biome", "lint", "--error-on-warnings", "game.js", "gate.js", "game.css"],
        ):
            passed.append(subprocess.run(command, cwd=folder).returncode == 0)
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
