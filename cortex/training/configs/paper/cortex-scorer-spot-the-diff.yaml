# CORTEX (SCORER) on Spot-the-Diff, at the paper's size. A batch counts pairs for each process.
# No release covers this dataset, so the length and the schedule are ours.
part: captioner
out: runs/cortex-scorer-spot-the-diff
backbone: {kind: resnet}
rte: {kind: vlm, prompt: compositional}
text: {kind: bert}
model: {max_length: 40, coordinates: false, detector: scorer, rte: true, itda: paper}
losses: {match: 0.1, cbr: 0.001}
align_weight: 0.001
schedule: {batch: 128, rate: 0.0002, decay: step, seed: 1111, validate_every: 1000, decay_every: 4000, steps: 10000}
