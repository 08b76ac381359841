base: dirl
out: runs/cortex
model: {rte: true, itda: paper}
