base: [_common, _spot-the-diff]
out: runs/dirl-spot-the-diff
model: {detector: dirl, normed_words: true, normed_memory: true}
losses: {dirl: 0.03, ccr: 0.05}
schedule: {steps: 13000}
