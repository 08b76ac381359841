# No release covers this dataset, so the length and the schedule are ours.
trained_on: Spot-the-Diff
model: {max_length: 40, coordinates: false}
schedule: {decay_every: 4000}
