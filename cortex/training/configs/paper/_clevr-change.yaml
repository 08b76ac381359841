trained_on: CLEVR-Change
model: {max_length: 24}
no_change_share: 0.5
swap_twin: 0.5
schedule: {batch: 256, decay_every: 3975}  # 15 epochs
