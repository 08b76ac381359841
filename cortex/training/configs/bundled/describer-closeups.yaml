# The describer's second look.
base: closeups
start: runs/backbone
cells: runs/describer-cells
out: runs/describer/closeups
closeups: 4000
schedule: {steps: 400, batch: 32, rate: 2.0e-4, warmup: 50, validate_every: 400}
