# CORTEX (SMART) on Spot-the-Diff, at the paper's size. A batch counts pairs for each process.
# No release covers this dataset, so the length and the schedule are ours.
part: captioner
out: runs/cortex-smart-spot-the-diff
backbone: {kind: resnet, resize: pil}
rte: {kind: vlm, prompt: compositional}
text: {kind: bert}
model: {max_length: 40, coordinates: false, detector: smart, rte: true, itda: paper}
losses: {pos: 0.4, con: 0.1, map: 0.0025}
align_weight: 0.0001
schedule: {batch: 128, rate: 0.0002, decay: step, seed: 1111, validate_every: 1000, decay_every: 4000, steps: 10000}
