base: smart
out: runs/cortex-smart
model: {rte: true, itda: paper}
