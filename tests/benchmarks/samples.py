"""Write real inputs for the models whose precision is tuned: FOLDER/NAME.tune and FOLDER/NAME.fresh, a file a call.

    pip install transformers onnxruntime scikit-image pillow
    python -m tests.benchmarks.samples FOLDER [NAME ...]

The text is the Python manual's, and the photographs are crops of those that come with scikit-image. Both sets are drawn
in the same way, with other seeds. `smollm2` must be in FOLDER, since its caches are those of real prompts.
"""

import functools
import re
import sys
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
import onnxruntime
from PIL import Image, ImageDraw, ImageFont

COUNTS = {"tune": 48, "fresh": 64}
PHOTOGRAPHS = ("astronaut", "coffee", "chelsea", "rocket", "camera", "coins", "immunohistochemistry", "retina")
PROSE = [
    " ".join(each.split())
    for text in topics.values()
    for each in text.split("\n\n")
    if re.match("[A-Z][a-z]+ ", each) and len(each) > 60 and each.isascii()
]
session_of = functools.cache(onnxruntime.InferenceSession)


@functools.cache
def tokenizer(name):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(name)


def tokens(name, random, paragraphs):
    text = " ".join(PROSE[each] for each in random.integers(len(PROSE), size=paragraphs))
    return tokenizer(name)([text], truncation=True, max_length=256, return_tensors="np")


def text(random, folder):
    return dict(tokens("sentence-transformers/all-MiniLM-L6-v2", random, 1))


def photograph(random, mean=(0.485, 0.456, 0.406), spread=(0.229, 0.224, 0.225)):
    import skimage.data

    image = Image.fromarray(getattr(skimage.data, random.choice(PHOTOGRAPHS))()).convert("RGB")
    side = int(min(image.size) * random.uniform(0.5, 1))
    left, top = (random.integers(extent - side + 1) for extent in image.size)
    pixels = np.asarray(image.resize((224, 224), box=(left, top, left + side, top + side))) / 255
    return ((pixels[:, :: random.choice((1, -1))] - mean) / spread).transpose(2, 0, 1)[None].astype(np.float32)


def line(random, folder):
    words = PROSE[random.integers(len(PROSE))].split()[: random.integers(1, 7)]
    font, paper = ImageFont.load_default(random.integers(26, 38)), tuple(random.integers(180, 256, 3).tolist())
    image = Image.new("RGB", (max(int(font.getlength(" ".join(words))) + 16, 48), 48), paper)
    ImageDraw.Draw(image).text((8, 2), " ".join(words), tuple(random.integers(0, 90, 3).tolist()), font)
    return {"x": (np.asarray(image, np.float32) / 127.5 - 1).transpose(2, 0, 1)[None]}


def next_token(random, folder):
    session = session_of(folder / "smollm2.onnx")
    ids = tokens("HuggingFaceTB/SmolLM2-135M-Instruct", random, 2)["input_ids"]
    ids = ids[:, : random.integers(9, max(ids.shape[1], 10))]

    def feed(start, stop, cache):
        numbers = {"attention_mask": np.ones((1, stop), np.int64), "position_ids": np.arange(start, stop)[None]}
        return {"input_ids": ids[:, start:stop], **numbers, **cache}

    names, past = [each.name for each in session.get_inputs() if "past" in each.name], ids.shape[1] - 1
    _, *cache = session.run(None, feed(0, past, dict.fromkeys(names, np.zeros((1, 3, 0, 64), np.float32))))
    return feed(past, past + 1, dict(zip(names, cache, strict=True)))


DRAWS = {
    "minilm": text,
    "resnet50": lambda random, folder: {"arr_0": photograph(random)},
    "vit": lambda random, folder: {"arr_0": photograph(random, 0.5, 0.5)},
    "ocr_recognition": line,
    "smollm2": next_token,
}


def main(folder, names):
    for name in names or DRAWS:
        for seed, (use, count) in enumerate(COUNTS.items()):
            random, place = np.random.default_rng(seed), folder / f"{name}.{use}"
            place.mkdir(parents=True, exist_ok=True)
            for number in range(count):
                np.savez(place / f"{number:02}.npz", **DRAWS[name](random, folder))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
