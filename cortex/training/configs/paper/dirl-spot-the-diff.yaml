# DIRL on Spot-the-Diff, at the paper's size. A batch counts pairs for each process.
# No release covers this dataset, so the length and the schedule are ours.
part: captioner
out: runs/dirl-spot-the-diff
backbone: {kind: resnet}
model: {max_length: 40, coordinates: false, detector: dirl, normed_words: true, normed_memory: true}
losses: {dirl: 0.03, ccr: 0.05}
schedule: {batch: 128, rate: 0.0002, decay: step, seed: 1111, validate_every: 1000, decay_every: 4000, steps: 13000}
