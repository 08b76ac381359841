base: [_common, _clevr-dc]
out: runs/scorer-clevr-dc
model: {detector: scorer}
schedule: {steps: 10000}
