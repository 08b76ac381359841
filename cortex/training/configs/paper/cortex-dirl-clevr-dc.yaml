base: dirl-clevr-dc
out: runs/cortex-dirl-clevr-dc
model: {rte: true, itda: paper, normed_words: true, normed_memory: false}
losses: {dirl: 0.03, ccr: 0.05}
align_weight: 1.0e-4
schedule: {steps: 60000, batch: 16, rate: 8.0e-5, decay: polynomial, precision: fp16}
