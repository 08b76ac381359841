# The describer's CNN, trained further from the one in `start`.
part: cells
dataset: runs/scenes
start: runs/backbone
out: runs/describer-cells
train_pairs: 3400
validation_pairs: 300
schedule: {steps: 1500, batch: 16, rate: 4.0e-4, warmup: 50, weight_decay: 0.05, clip: 5, validate_every: 1500}
