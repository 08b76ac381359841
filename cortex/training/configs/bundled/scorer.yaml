base: _captioner
out: runs/scorer
model: {detector: scorer}
losses: {match: 0.01}
