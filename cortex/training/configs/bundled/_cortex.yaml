# What makes a baseline a CORTEX.
model: {rte: true, itda: paper, fusion: rows, landmarks: true}
