"""Published scores, from Park, Park, Kim, Lee and Kim, AAAI 2026. None of them was measured by this project."""

from __future__ import annotations

from cortex.data.dataset import Dataset

SOURCE = 'Park et al., "Leveraging Textual Compositional Reasoning for Robust Change Captioning" (AAAI 2026)'
COLUMNS = ("BLEU-4", "METEOR", "ROUGE-L", "CIDEr", "SPICE")
Row = tuple[float | None, ...]

PUBLISHED: dict[str, dict[str, Row]] = {
    "CLEVR-Change": {
        "DIRL": (55.5, 40.8, 73.4, 125.3, 33.4),
        "CORTEX (DIRL)": (57.4, 43.0, 76.2, 130.7, 34.2),
        "SCORER": (56.3, 41.2, 74.5, 126.8, 33.3),
        "CORTEX (SCORER)": (57.0, 42.7, 75.9, 128.8, 33.9),
        "SMART": (56.1, 40.8, 74.2, 127.0, 33.4),
        "CORTEX (SMART)": (56.5, 42.1, 75.7, 130.2, 34.0),
    },
    "CLEVR-DC": {
        "DIRL": (51.4, 32.3, 66.3, 84.1, 16.8),
        "CORTEX (DIRL)": (55.3, 32.9, 67.8, 89.7, 17.0),
        "SCORER": (49.4, 33.4, 66.1, 83.7, 16.2),
        "CORTEX (SCORER)": (52.2, 34.0, 67.3, 88.7, 16.5),
        "SMART": (47.9, 32.7, 65.4, 82.9, 15.6),
        "CORTEX (SMART)": (53.2, 32.9, 66.6, 86.6, 16.9),
    },
    "Spot-the-Diff": {
        "DIRL": (10.3, 13.8, 32.8, 40.9, 19.9),
        "CORTEX (DIRL)": (11.6, 13.9, 33.4, 49.5, 21.4),
        "SCORER": (10.2, 12.2, None, 38.9, 18.4),
        "CORTEX (SCORER)": (10.5, 12.6, 33.2, 40.3, 19.4),
        "SMART": (None, 13.5, 31.6, 39.4, 19.0),
        "CORTEX (SMART)": (9.5, 12.2, 32.7, 41.0, 19.0),
        "VLM shown both images": (2.7, 10.7, 21.0, 12.3, 12.5),
    },
}
# Of CORTEX (DIRL), on CLEVR-Change.
ABLATIONS: dict[str, Row] = {
    "RTE without ITDA": (55.8, 41.6, 74.8, 128.5, 33.9),
    "no alignment loss": (56.6, 41.5, 75.1, 127.9, 33.5),
    "static loss only": (56.3, 41.8, 75.5, 128.4, 34.0),
    "dynamic loss only": (56.6, 41.8, 75.6, 128.9, 33.7),
    "generic prompt": (56.5, 41.6, 75.3, 129.5, 33.5),
}
# The pairs of each test split. Generated scenes have CLEVR-Change's layout too, so the layout alone proves nothing.
TEST_PAIRS = {"CLEVR-Change": 7970, "CLEVR-DC": 4800, "Spot-the-Diff": 1270}


def benchmark_of(dataset: Dataset, split: str) -> str | None:
    """The key of PUBLISHED whose test split this is."""
    is_generated = (dataset.root / "generator.json").exists()
    if split != "test" or split not in dataset.splits or is_generated:
        return None
    return dataset.layout if len(dataset.in_split(split)) == TEST_PAIRS.get(dataset.layout) else None
