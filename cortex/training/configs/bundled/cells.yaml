# The bundled backbone's CNN.
part: cells
dataset: runs/scenes
out: runs/cells
train_pairs: 13400
schedule: {steps: 20000, batch: 16, rate: 4.0e-3, warmup: 200, weight_decay: 0.05, clip: 5, validate_every: 2000}
