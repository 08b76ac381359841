# The backbone's second look at small objects. It renders its own close-ups, and keeps them in `dataset`.
part: closeups
dataset: runs/closeup-crops
closeups: 60000
cells: runs/cells
out: runs/backbone/closeups
schedule: {steps: 12000, batch: 64, rate: 3.0e-3, warmup: 200, weight_decay: 0.05, clip: 5, validate_every: 1000}
