"""A prediction file as a system: it answers for the pairs that it lists, with the maps and sentences that it holds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from cortex.data.inputs import InputPair
from cortex.data.predictions.files import Predictions
from cortex.data.predictions.map_spans import MapSpan
from cortex.errors import CortexError
from cortex.explanation import Explanation, System, SystemInfo
from cortex.storage.digests import fingerprint
from cortex.systems.adapters.given import explanation_of


class PredictionFileSystem(System):
    def __init__(self, file: Predictions) -> None:
        self.file, self.id = file, f"file-{fingerprint(file.digest, file.name)}"
        self.info = SystemInfo(
            "from a file", leak=file.leak, has_maps=bool(file.extras), needs_images=False, live=False, cheap=True
        )

    def explain(self, pairs: Sequence[InputPair]) -> list[Explanation]:
        return [self._explain(pair) for pair in pairs]

    def _explain(self, pair: InputPair) -> Explanation:
        pair_id = pair.pair_id
        if pair_id is None:
            raise CortexError("A file has captions for the dataset's own pairs only.")
        if pair_id not in self.file.captions:
            raise CortexError("The file has no caption for this pair.")
        given: dict[str, Any] = {"caption": self.file.captions[pair_id], **self.file.extras.get(pair_id, {})}
        faults = []
        if isinstance(given.get("maps"), MapSpan):
            try:
                given["maps"] = given["maps"].read()
            except CortexError as error:
                given["maps"], faults = None, [str(error)]
        result = explanation_of(given, pair)
        result.warnings = [f"{self.file.name}: {warning}" for warning in faults + result.warnings]
        return result
