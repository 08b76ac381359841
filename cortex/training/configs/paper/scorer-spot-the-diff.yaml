# SCORER on Spot-the-Diff, at the paper's size. A batch counts pairs for each process.
# No release covers this dataset, so the length and the schedule are ours.
part: captioner
out: runs/scorer-spot-the-diff
backbone: {kind: resnet}
model: {max_length: 40, coordinates: false, detector: scorer}
losses: {match: 0.1, cbr: 0.001}
schedule: {batch: 128, rate: 0.0002, decay: step, seed: 1111, validate_every: 1000, decay_every: 4000, steps: 10000}
