base: smart-clevr-change
out: runs/cortex-smart-clevr-change
model: {rte: true, itda: paper}
align_weight: 1.0e-4
