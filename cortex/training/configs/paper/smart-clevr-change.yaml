base: [_common, _clevr-change]
out: runs/smart-clevr-change
backbone: {resize: pil}
model: {detector: smart}
schedule: {steps: 10000}
