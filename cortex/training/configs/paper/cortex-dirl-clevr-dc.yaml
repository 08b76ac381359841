# CORTEX (DIRL) on CLEVR-DC, at the paper's size. A batch counts pairs for each process.
# The nearest release gives the settings.
part: captioner
out: runs/cortex-dirl-clevr-dc
backbone: {kind: resnet}
rte: {kind: vlm, prompt: compositional}
text: {kind: bert}
model: {max_length: 40, coordinates: false, detector: dirl, normed_words: true, normed_memory: false, rte: true, itda: paper}
losses: {dirl: 0.03, ccr: 0.05}
align_weight: 0.0001
schedule: {batch: 16, rate: 8.0e-05, decay: polynomial, seed: 1111, validate_every: 1000, steps: 60000, precision: fp16}
