base: [_common, _spot-the-diff]
out: runs/scorer-spot-the-diff
model: {detector: scorer}
schedule: {steps: 10000}
