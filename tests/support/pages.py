"""Pages of printed text, for OCR."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

_TEXT = (
    "the quick brown fox jumps over a lazy dog while seven bright invoices arrive from London on Monday with "
    "total amount 1250 due before March and every payment needs its own receipt number 48"
)
WORDS = _TEXT.split()


def page(width, height, seed=0):
    """An RGB array with lines of several lengths and type sizes, and their text."""
    random, image, lines, top = np.random.default_rng(seed), Image.new("RGB", (width, height), "white"), [], 16
    draw = ImageDraw.Draw(image)
    while top + 2 * (size := int(random.integers(20, 34))) < height:
        font, words = ImageFont.load_default(size), list(random.choice(WORDS, random.integers(2, 14)))
        while draw.textlength(" ".join(words), font) > width - 40:
            words.pop()
        lines.append(" ".join(words))
        draw.text((20, top), lines[-1], "black", font)
        top += 2 * size + 8
    return np.asarray(image), lines
