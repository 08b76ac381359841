# The describer's close-up reader. It renders its own close-ups, and keeps them in `dataset`.
part: closeups
dataset: runs/closeup-crops
start: runs/backbone
cells: runs/describer-cells
out: runs/describer/closeups
closeups: 4000
schedule: {steps: 400, batch: 32, rate: 2.0e-4, warmup: 50, weight_decay: 0.05, clip: 5, validate_every: 400}
