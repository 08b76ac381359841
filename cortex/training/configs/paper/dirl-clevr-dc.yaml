# DIRL on CLEVR-DC, at the paper's size. A batch counts pairs for each process.
# The nearest release gives the settings. `decay_every` is 15 epochs.
part: captioner
out: runs/dirl-clevr-dc
backbone: {kind: resnet}
model: {max_length: 40, coordinates: false, detector: dirl, normed_words: true, normed_memory: true}
losses: {dirl: 0.03, ccr: 0.05}
schedule: {batch: 128, rate: 0.0002, decay: step, seed: 1111, validate_every: 1000, decay_every: 4785, steps: 13000}
