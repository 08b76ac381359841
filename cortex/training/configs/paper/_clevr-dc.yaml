trained_on: CLEVR-DC
model: {max_length: 40, coordinates: false}
schedule: {decay_every: 4785}  # 15 epochs
