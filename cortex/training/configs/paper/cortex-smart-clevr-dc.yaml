base: smart-clevr-dc
out: runs/cortex-smart-clevr-dc
model: {rte: true, itda: paper}
align_weight: 1.0e-4
