base: [_common, _clevr-change]
out: runs/scorer-clevr-change
model: {detector: scorer}
schedule: {steps: 10000}
