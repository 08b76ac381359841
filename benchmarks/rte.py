"""What a photo's sentences cost on a CPU, and how often they name its things, beside transformers' own defaults.

python -m benchmarks.rte ../shared/data/whatsup/images --photos 95 --default-photos 16

The photos are What'sUp's, whose names give their two things, as in mug_left_of_bowl.jpeg.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import resource
import statistics
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
import transformers
from PIL import Image
from scipy import stats

from benchmarks.common import share, table
from cortex.data.inputs import InputImage
from cortex.rte.asking import DETAILS
from cortex.rte.source import PROMPTS
from cortex.rte.vlm import CPU_VLM, VlmSource, load_vlm

ALSO_CALLED = {"mug": "cup", "cup": "mug", "armchair": "chair", "cap": "hat", "oven-mitt": "mitt", "kettle": "teapot"}


class Result(NamedTuple):
    photo: Path
    text: str
    seconds: float  # of CPU time; its batch's mean


def ours(model: str, photos: Sequence[Path]) -> list[Result]:
    source = VlmSource(load_vlm(model, "cpu"), {"detail": "low"})
    source.vlm.load()
    results = []
    for start in range(0, len(photos), source.batch):
        images = [InputImage(photo) for photo in photos[start : start + source.batch]]
        began = time.process_time()
        descriptions = source.describe(images)
        seconds = (time.process_time() - began) / len(images)
        for image, description in zip(images, descriptions, strict=True):
            results.append(Result(Path(str(image.source)), " ".join(description.sentences), seconds))
            log("ours", results[-1], answers=[answer.text for answer in image.results.values()])
    return results


def defaults(model: str, photos: Sequence[Path]) -> list[Result]:
    """As on the model's card: its own precision and tiles, and one photo at a time."""
    processor = transformers.AutoProcessor.from_pretrained(model)
    network = transformers.AutoModelForImageTextToText.from_pretrained(model)
    results = []
    for photo in photos:
        began = time.process_time()
        content = [{"type": "image", "image": Image.open(photo)}, {"type": "text", "text": PROMPTS["compositional"]}]
        chat = [{"role": "user", "content": content}]
        inputs = processor.apply_chat_template(
            chat, add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
        ).to(dtype=network.dtype)
        tokens = network.generate(**inputs, max_new_tokens=DETAILS["full"].max_tokens, do_sample=False)
        text = processor.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
        results.append(Result(photo, text, time.process_time() - began))
        log("defaults", results[-1], answers=[text])
    return results


def log(way: str, result: Result, answers: list[str]) -> None:
    print(
        json.dumps({"way": way, "photo": result.photo.name, "seconds": result.seconds, "answers": answers}), flush=True
    )


def named(results: Sequence[Result]) -> list[bool]:
    """For each photo's first and last thing."""
    return [
        bool(re.search(rf"\b({thing.removesuffix('s')}|{ALSO_CALLED.get(thing, thing)})s?\b", text, re.IGNORECASE))
        for photo, text, _ in results
        for thing in (photo.stem.split("_")[0], photo.stem.split("_")[-1])
    ]


def mean_seconds(results: Sequence[Result]) -> float:
    return statistics.mean(result.seconds for result in results)


def row(name: str, results: Sequence[Result]) -> list[object]:
    measured = list({result.seconds for result in results})  # one for each batch
    margin = f" ± {stats.sem(measured) * stats.t.ppf(0.975, len(measured) - 1):.1f}" if len(measured) > 1 else ""
    return [name, len(results), f"{mean_seconds(results):.1f}{margin}", share(named(results))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default=CPU_VLM)
    parser.add_argument("--photos", type=int, default=32)
    parser.add_argument("--default-photos", type=int, default=8, help="how many of them the defaults describe too")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    photos = random.Random(0).sample(sorted(arguments.folder.iterdir()), arguments.photos)

    fast = ours(arguments.model, photos)
    print(f"Our peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB", flush=True)
    rows = [row("Ours", fast)]
    if arguments.default_photos:
        slow = defaults(arguments.model, photos[: arguments.default_photos])
        rows += [row("Ours, on the defaults' photos", fast[: len(slow)]), row("transformers' defaults", slow)]
        print(f"The defaults take {mean_seconds(slow) / mean_seconds(fast):.1f} times our CPU time.")
    table(["", "Photos", "CPU seconds a photo (95% interval)", "Things named"], *rows)


if __name__ == "__main__":
    main()
