base: scorer
out: runs/cortex-scorer
model: {rte: true, itda: paper}
align_weight: 1.0e-3
