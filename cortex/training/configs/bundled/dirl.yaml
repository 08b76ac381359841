base: _captioner
out: runs/dirl
model: {detector: dirl}
losses: {dirl: 0.001, ccr: 0.001}
train_pairs: null
schedule: {steps: 12000}
