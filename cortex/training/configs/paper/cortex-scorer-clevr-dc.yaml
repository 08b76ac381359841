base: scorer-clevr-dc
out: runs/cortex-scorer-clevr-dc
model: {rte: true, itda: paper}
align_weight: 1.0e-3
