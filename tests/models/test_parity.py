"""Weights that pass through the importer give the authors' outputs."""

import numpy as np
import pytest
import seeded
import torch
from accelerate.utils import send_to_device

from cortex.models.attention import attention_map
from cortex.models.decoder import next_token_loss
from cortex.models.detectors.base import Targets
from cortex.systems.checkpoints.importer import import_checkpoint
from cortex.training.captioner.objective import papers_losses


def sampled(grid):
    return grid[:, ::13, ::8]


def outputs(model, meta, stored):
    tokens = torch.from_numpy(stored["tokens"]).long().to(model.device)
    tags = torch.from_numpy(stored.get("pos_tags", stored["tokens"])).long().to(model.device)
    encoded = model.encode(send_to_device(seeded.inputs(meta), model.device))
    detection, detector = encoded.detection, model.detector
    logits, decoded = model.decoder(tokens, encoded.memory)
    losses = papers_losses(model, encoded, decoded, Targets(tokens, tags, tokens[:, 0] > 0))
    found = {f"loss_{name}": value for name, value in losses.items()}
    found |= {"loss_cap": next_token_loss(logits, tokens), "logits": logits, "memory": sampled(encoded.memory)}
    found["greedy"] = model.decoder.greedy(encoded.memory).tokens
    if model.config.detector == "dirl":
        found["diff_bef"], found["diff_aft"] = map(sampled, detection.compared)
        found["cross_attention"] = attention_map(decoded.scores)[:, ::6]
    elif model.config.detector == "scorer":
        a, b = detection.for_losses
        found |= {"grid_bef": sampled(detection.grids[0]), "cross_scores": decoded.scores.mean(1)[:, ::6]}
        found |= {"match_bef": detector.last.match(a, b), "match_aft": detector.last.match(b, a)}
        found["match_cbr"] = detector.cbr(*detection.grids, decoded.hidden, tokens)
    else:
        found |= {"memory": encoded.memory, "ssre_bef": sampled(detection.grids[0])}
        found["map_bef"], found["map_aft"] = (grid.view(-1, 14, 14) for grid in detection.maps)
        found["pos_logits"] = decoded.for_losses[0]
    if encoded.alignment:
        found["loss_align"] = losses["static"] + losses["dynamic"]
        for k, (side, other) in enumerate([("bef", "aft"), ("aft", "bef")]):
            for kind, speaker in (("static", side), ("dynamic", other)):
                found[f"{kind}_{side}"] = getattr(encoded.alignment, kind)[k]
                last = torch.tensor(meta[f"sentences_{speaker}"]) - 1
                found[f"map_{kind}_{side}"] = getattr(encoded.alignment, f"{kind}_maps")[k][range(len(last)), last]
    return found


@pytest.mark.parametrize("name", seeded.INDEX["models"])
def test_parity_with_the_authors_outputs_on_the_device(name, device, tmp_path):
    meta, stored = seeded.metadata(name), dict(np.load(seeded.FOLDER / f"{name}.npz"))
    imported = import_checkpoint(seeded.write_checkpoint(name, tmp_path / "checkpoint.pt"))
    with torch.no_grad():
        found = send_to_device(outputs(imported.model.to(device), meta, stored), "cpu")

    assert imported.parameters == meta["parameters"]
    np.testing.assert_array_equal(found["greedy"], stored["greedy"])
    tolerance = seeded.INDEX["tolerance"]
    for key in stored.keys() - {"tokens", "pos_tags", "greedy"}:
        assert found[key].shape == stored[key].shape, key
        np.testing.assert_allclose(found[key], stored[key], rtol=tolerance, atol=tolerance, err_msg=key)
