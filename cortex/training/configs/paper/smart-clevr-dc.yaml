# SMART on CLEVR-DC, at the paper's size. A batch counts pairs for each process.
# The nearest release gives the settings. `decay_every` is 15 epochs.
part: captioner
out: runs/smart-clevr-dc
backbone: {kind: resnet, resize: pil}
model: {max_length: 40, coordinates: false, detector: smart}
losses: {pos: 0.4, con: 0.1, map: 0.0025}
schedule: {batch: 128, rate: 0.0002, decay: step, seed: 1111, validate_every: 1000, decay_every: 4785, steps: 10000}
