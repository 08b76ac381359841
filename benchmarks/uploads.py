"""What the bundled systems make of uploads: crops and other shapes, and photos that are no CLEVR scene.

DATA holds clevr/, clevr-change/, photos/, photos-wild/ and whatsup/.
"""

from __future__ import annotations

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from PIL import Image, ImageOps

import cortex
from benchmarks.common import share, table
from cortex.clevr.claims import quick_type
from cortex.data.changes import NO_CHANGE
from cortex.data.images.framing import framing_of
from cortex.data.inputs import InputImage, InputPair
from cortex.systems.loading import load_system
from cortex.systems.options import RunOptions

Results = Iterator[tuple[str, bool]]  # a measure's name, and whether one case passed
# Of an image of 480 by 320 pixels.
SHAPES: dict[str, Callable[[Image.Image], Image.Image]] = {
    "centre crop": lambda image: image.crop((80, 0, 400, 320)),
    "corner crop": lambda image: image.crop((0, 0, 330, 200)),
    "crop at the old size": lambda image: image.crop((90, 50, 450, 290)).resize(image.size),
    "small crop at the old size": lambda image: image.crop((100, 60, 370, 240)).resize(image.size),
    "stretched": lambda image: image.resize((320, 320)),
    "with bars": lambda image: ImageOps.pad(image, (400, 400), color="white"),
}
FOLDERS = {
    True: ("clevr/images", "clevr-change/images", "clevr-change/sc_images"),
    False: ("photos/*", "photos-wild/*", "whatsup/images"),
}


def crops(data: Path, every: int) -> Results:
    """Each image against its own copy in another shape."""
    for number, path in enumerate(sorted((data / "clevr/images").iterdir())[::every]):
        image = Image.open(path).convert("RGB")
        for name, reshaped in SHAPES.items():
            before, after = (image, reshaped(image))[:: -1 if number % 2 else 1]
            for system, caption in cortex.compare(before, after).captions.items():
                yield f"No invented change: {name}, {system}", quick_type(caption) == NO_CHANGE


def views(data: Path, every: int) -> Results:
    """CLEVR-Change's camera moves between the two images, and that is no crop."""
    folders = (sorted((data / "clevr-change" / name).iterdir()) for name in ("images", "nsc_images", "sc_images"))
    for before, unchanged, changed in list(zip(*folders, strict=True))[::every]:
        yield "Two whole views are read as they are", not framing_of(InputPair.checked(before, unchanged)).images
        for name in ("whole", "centre crop", "corner crop", "crop at the old size"):
            reshaped = SHAPES.get(name, lambda image: image)
            said = [cortex.compare(before, reshaped(Image.open(after)), "cortex") for after in (unchanged, changed)]
            kinds = [quick_type(comparison.captions["cortex"]) for comparison in said]
            yield f"No invented change: another view, {name}", kinds[0] == NO_CHANGE
            yield f"A true change is reported: another view, {name}", kinds[1] != NO_CHANGE


def kinds(data: Path, every: int) -> Results:
    out_of_distribution = load_system("cortex", RunOptions()).out_of_distribution  # type: ignore[attr-defined]
    for is_clevr, folders in FOLDERS.items():
        for folder in folders:
            for path in sorted(data.glob(f"{folder}/*"))[::every]:
                yield f"Passes for CLEVR: {folder}", (passes := not out_of_distribution(InputImage(path)))
                if passes != is_clevr:
                    print(path)


SETS = {function.__name__: function for function in (crops, views, kinds)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth image")
    arguments = parser.parse_args()
    results = defaultdict(list)
    for name in arguments.sets:
        for measure, passed in SETS[name](arguments.data, arguments.every):
            results[measure].append(passed)
    table(["Measure", "Result"], *([measure, share(passed)] for measure, passed in results.items()))


if __name__ == "__main__":
    main()
