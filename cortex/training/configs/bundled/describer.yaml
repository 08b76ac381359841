# The describer's transformer, on that CNN. Saves the whole describer.
base: backbone
start: runs/backbone
cells: runs/describer-cells
out: runs/describer
train_pairs: 3400
validation_pairs: 300
schedule: {steps: 800, rate: 3.0e-4, warmup: 50, validate_every: 200}
