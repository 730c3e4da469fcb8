"""Builds the page's display font from glyphs.txt, and writes it into FONT_CSS in game.py.

    tests/run art font

Each block of glyphs.txt is a line of characters, and under each its pixels. Small letters use the
capitals.
"""

import base64
import io
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Final

from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

GLYPHS: Final = Path(__file__).with_name("glyphs.txt")
GAME: Final = Path(__file__).parents[1] / "game.py"
INLINE_FONT: Final = re.compile(r'(?<=data:font/woff2;base64,)[^"]*')
PIXEL: Final = 100  # font units
EM, ASCENT, DESCENT = 11 * PIXEL, 10 * PIXEL, 2 * PIXEL
SPACE: Final = ["..."]


def read_glyphs() -> Iterator[tuple[str, list[str]]]:
    for block in GLYPHS.read_text(encoding="utf-8").strip().split("\n\n"):
        for character, *rows in zip(*map(str.split, block.splitlines()), strict=True):
            yield character, rows


def outline_of(rows: list[str]) -> Any:
    """A rectangle for each run of pixels. It reaches into the row below, so that no seam shows."""
    pen = TTGlyphPen(None)
    for height, (row, below) in enumerate(zip(rows[::-1], ["", *rows[:0:-1]], strict=True)):
        shared = "".join(a if a == b else "." for a, b in zip(row, below, strict=False))
        for pixels, bottom in ((row, height), (shared, height - 1)):
            for run in re.finditer("#+", pixels):
                left, right = run.start() * PIXEL, run.end() * PIXEL
                pen.moveTo((left, bottom * PIXEL))
                pen.lineTo((left, (height + 1) * PIXEL))
                pen.lineTo((right, (height + 1) * PIXEL))
                pen.lineTo((right, bottom * PIXEL))
                pen.closePath()
    return pen.glyph()


def build() -> bytes:
    pixels = {" ": SPACE, **dict(read_glyphs())}
    names = {character: f"uni{ord(character):04X}" for character in pixels}
    glyphs = {".notdef": SPACE} | {names[character]: rows for character, rows in pixels.items()}
    builder = FontBuilder(EM)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({ord(c): names[key] for key in names for c in (key, key.lower())})
    builder.setupGlyf({name: outline_of(rows) for name, rows in glyphs.items()})
    builder.setupHorizontalMetrics(
        {
            name: ((len(rows[0]) + 1) * PIXEL, builder.font["glyf"][name].xMin)
            for name, rows in glyphs.items()
        }
    )
    builder.setupHorizontalHeader(ascent=ASCENT, descent=-DESCENT)
    builder.setupNameTable({"familyName": "Duel", "styleName": "Bold"}, mac=False)
    builder.setupOS2(usWinAscent=ASCENT, usWinDescent=DESCENT)
    builder.setupPost(keepGlyphNames=False)
    builder.font.flavor = "woff2"
    builder.save(file := io.BytesIO())
    return file.getvalue()


def main() -> None:
    lines = textwrap.wrap(base64.b64encode(build()).decode(), 96)
    inline = "".join(f"\\\n{line}" for line in lines)
    source = GAME.read_text(encoding="utf-8")
    GAME.write_text(INLINE_FONT.sub(lambda _: inline, source), encoding="utf-8")


if __name__ == "__main__":
    main()
