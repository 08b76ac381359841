base: smart-spot-the-diff
out: runs/cortex-smart-spot-the-diff
model: {rte: true, itda: paper}
align_weight: 1.0e-4
