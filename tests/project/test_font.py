"""The font in game.py is what art/glyphs.txt draws."""

import base64
import io
import string

from fontTools.ttLib import TTFont

import game
from art import font


def shapes_in(data):
    """Not its bytes, which have a date in them and depend on the compressor."""
    built = TTFont(io.BytesIO(data))
    return {
        chr(code): (list(built["glyf"][name].getCoordinates(built["glyf"])[0]), built["hmtx"][name])
        for code, name in built.getBestCmap().items()
    }


def test_the_inline_font_is_current_and_has_every_letter_and_digit():
    inline = shapes_in(base64.b64decode(font.INLINE_FONT.search(game.FONT_CSS)[0]))
    assert inline == shapes_in(font.build()), "run: tests/run art font"
    assert set(string.ascii_letters + string.digits) <= inline.keys()
    assert len({inline[digit][1][0] for digit in string.digits}) == 1  # so that no score jitters
