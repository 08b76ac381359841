# The describer's transformer, on that CNN. Saves the whole describer.
part: backbone
dataset: runs/scenes
start: runs/backbone
cells: runs/describer-cells
out: runs/describer
train_pairs: 3400
validation_pairs: 300
schedule: {steps: 800, batch: 64, rate: 3.0e-4, warmup: 50, weight_decay: 0.1, clip: 1, validate_every: 200}
