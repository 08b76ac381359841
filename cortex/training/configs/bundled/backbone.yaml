# The transformer over the CNN's kept cells. Saves the whole backbone.
part: backbone
dataset: runs/scenes
cells: runs/cells
out: runs/backbone
train_pairs: 18000
schedule: {steps: 5000, batch: 64, rate: 2.0e-3, warmup: 100, weight_decay: 0.1, clip: 1, validate_every: 1000}
