# CORTEX (SMART) on CLEVR-Change, at the paper's size. A batch counts pairs for each process.
# The releases' batch of N scenes is 2N pairs. `decay_every` is 15 epochs.
part: captioner
out: runs/cortex-smart-clevr-change
backbone: {kind: resnet, resize: pil}
rte: {kind: vlm, prompt: compositional}
text: {kind: bert}
model: {max_length: 24, detector: smart, rte: true, itda: paper}
losses: {pos: 0.4, con: 0.1, map: 0.0025}
align_weight: 0.0001
no_change_share: 0.5
swap_twin: 0.5
schedule: {batch: 256, rate: 0.0002, decay: step, seed: 1111, validate_every: 1000, decay_every: 3975, steps: 10000}
