base: scorer-spot-the-diff
out: runs/cortex-scorer-spot-the-diff
model: {rte: true, itda: paper}
align_weight: 1.0e-3
