"""tsc and Biome on the arena's results page. With --fix, formats it in place first."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from assets import padded
from clients.page import render
from page import BIN, HERE, TSC


def main():
    scripts = [render.HERE / name for name in render.SCRIPTS]
    style = render.HERE / "page.css"
    formatter = [BIN / "biome", "format", "--config-path", HERE]
    if "--fix" in sys.argv:
        formatter.append("--write")
    passed = [subprocess.run([*formatter, *scripts, style]).returncode == 0]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copy(HERE / "biome.json", folder)
        shutil.copy(style, folder)
        (folder / "game.js").write_text(padded("CORE_JS", "HELPERS_JS", "MARKUP_JS", "DRAWING_JS"))
        # As in the page, the scripts are one module, whose names cannot clash with the game's.
        joined = "\n".join(script.read_text() for script in scripts)
        (folder / "results.js").write_text(f"{joined}export {{}};\n")
        for command in (
            [*TSC, "game.js", "results.js"],
            [BIN / "biome", "lint", "--error-on-warnings", "results.js", style.name],
        ):
            passed.append(subprocess.run(command, cwd=folder).returncode == 0)
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
