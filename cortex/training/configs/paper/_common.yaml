# The paper's size, with the releases' optimiser settings. A batch counts pairs for each process: the releases'
# batch of N CLEVR-Change scenes is 2N pairs.
part: captioner
backbone: {kind: resnet}
rte: {kind: vlm, prompt: compositional}
text: {kind: bert}
schedule: {batch: 128, rate: 2.0e-4, decay: step, seed: 1111, validate_every: 1000}
