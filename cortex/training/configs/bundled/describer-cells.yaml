# The describer's CNN goes on from the one in `start`, in any light and with coarse JPEG.
base: cells
start: runs/backbone
out: runs/describer-cells
train_pairs: 3400
validation_pairs: 300
schedule: {steps: 1500, rate: 4.0e-4, warmup: 50, validate_every: 1500}
