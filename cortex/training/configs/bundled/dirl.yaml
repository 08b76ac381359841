base: _captioner
out: runs/dirl
model: {detector: dirl}
losses: {dirl: 0.001, ccr: 0.001}
schedule: {steps: 5000}
