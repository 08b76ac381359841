base: scorer-clevr-change
out: runs/cortex-scorer-clevr-change
model: {rte: true, itda: paper}
align_weight: 1.0e-3
