base: [_common, _spot-the-diff]
out: runs/smart-spot-the-diff
backbone: {resize: pil}
model: {detector: smart}
schedule: {steps: 10000}
