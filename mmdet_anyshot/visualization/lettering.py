"""Class names in any script, in a font that has their letters."""

import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import matplotlib
from anyascii import anyascii
from matplotlib import font_manager, ft2font
from PIL import ImageFont, features

_BUNDLED_FONT = str(Path(matplotlib.get_data_path(), 'fonts', 'ttf', 'DejaVuSans-Bold.ttf'))
_SCORE_CHARACTERS = '0123456789.()'
_NO_CHARACTER = 0x10FFFF  # only a font of placeholder squares has it


@cache
def _system_fonts() -> list[str]:
    return sorted(font_manager.findSystemFonts())


def _fonts() -> Iterator[str]:
    yield _BUNDLED_FONT
    yield from _system_fonts()


def _can_write(font_file: str, text: str) -> bool:
    with suppress(OSError, RuntimeError):  # a broken font
        font = ft2font.FT2Font(font_file)
        is_real = font.scalable and not font.get_char_index(_NO_CHARACTER)
        return is_real and all(font.get_char_index(ord(letter)) for letter in text)
    return False


def _needs_shaping(text: str) -> bool:
    return any(
        unicodedata.bidirectional(letter) in ('R', 'AL') or unicodedata.category(letter)[0] == 'M'
        for letter in text
    )


@cache
def lettering(name: str) -> tuple[str, str]:
    """What to write for a name, and the font's file. With no font for it, it is romanised."""
    name = ' '.join(unicodedata.normalize('NFC', name).split())
    if features.check('raqm') or not _needs_shaping(name):
        for font_file in _fonts():
            if _can_write(font_file, name + _SCORE_CHARACTERS):
                return name, font_file
    return anyascii(name) or ascii(name), _BUNDLED_FONT


@cache
def sized_font(font_file: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font_file, size)
