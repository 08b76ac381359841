# The control: DIRL on features that hold what the describer knows.
base: dirl
out: runs/dirl-objects
backbone: {kind: scene}
grounding: 0.1
loss_pairs: null
no_change_share: 0.33
lookalike_share: 0.15
hidden_share: 0
swap_twin: 0.15
reverse: 0.3
schedule: {steps: 9000, batch: 64, warmup: 100}
