base: [_common, _clevr-dc]
out: runs/smart-clevr-dc
backbone: {resize: pil}
model: {detector: smart}
schedule: {steps: 10000}
