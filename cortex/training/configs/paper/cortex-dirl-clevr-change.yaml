# CORTEX (DIRL) on CLEVR-Change, at the paper's size. A batch counts pairs for each process.
# The releases' batch of N scenes is 2N pairs.
part: captioner
out: runs/cortex-dirl-clevr-change
backbone: {kind: resnet}
rte: {kind: vlm, prompt: compositional}
text: {kind: bert}
model: {max_length: 24, detector: dirl, rte: true, itda: paper, normed_words: true, normed_memory: false}
losses: {dirl: 0.03, ccr: 0.05}
align_weight: 0.0001
no_change_share: 0.5
swap_twin: 0.5
schedule: {batch: 32, rate: 8.0e-05, decay: polynomial, seed: 1111, validate_every: 1000, steps: 60000, precision: fp16}
