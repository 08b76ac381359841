base: _captioner
out: runs/smart
model: {detector: smart}
losses: {con: 0.01}
