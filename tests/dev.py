"""Runs the game on a scratch data folder, and restarts it whenever game.py is saved.

    tests/run dev [THE GAME'S OPTIONS]

Open pages reload by themselves. A script error shows on the page, at game.py's own line.
"""

import sys
import tempfile

from watchfiles import run_process

import assets

SHOW_ERRORS = """
addEventListener("error", async ({ message, lineno }) => {
  const note = document.createElement("pre");
  note.textContent = `game.py:${lineno}: ${message}`;
  note.style.cssText = "position: fixed; inset: 0 0 auto; z-index: 9; background: #800";
  document.body.append(note);
  // A broken script cannot notice the restart itself.
  const { run } = JSON.parse(document.getElementById("config").textContent);
  setInterval(async () => {
    const health = await fetch("healthz").then((reply) => reply.json(), () => ({ run }));
    if (health.run !== run) location.reload();
  }, 300);
});
"""


def serve(options):
    """In a new process each time, with the page's script on the lines that it has in game.py."""
    import game

    parts = [name for name in assets.named("_JS") if name not in ("LOADER_JS", "GATE_JS")]
    game.PAGE_SCRIPT = assets.padded(*parts) + "//# sourceURL=game.py\n"
    game.FILES_PATH = f"/page/{game.digest_of(game.PAGE_STYLE + game.PAGE_SCRIPT)[:16]}"
    files = {"style": game.PAGE_STYLE, "script": game.PAGE_SCRIPT}
    game.PAGE_FILES = {f"{game.FILES_PATH}/{name}": text for name, text in files.items()}
    game.LOADER_JS += SHOW_ERRORS
    sys.argv[1:] = options
    game.main()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="pacman-dev-") as data:
        run_process(
            assets.GAME.parent,  # not the file itself, which many editors replace as they save
            target=serve,
            args=(["--data", data, *sys.argv[1:]],),
            watch_filter=lambda _, path: path == str(assets.GAME),
            recursive=False,
        )
