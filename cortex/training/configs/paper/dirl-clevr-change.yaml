base: [_common, _clevr-change]
out: runs/dirl-clevr-change
model: {detector: dirl}
schedule: {steps: 15000}
