# What `cortex fit` trains on a CPU: the paper's CORTEX, narrow, with our grounding from sentences. Its DIRL has no text.
# The steps, the longest caption and the backbone's input size follow from the data.
part: captioner
out: runs/own
backbone: {kind: resnet, model: timm/resnet18.a1_in1k, resize: pil}
rte: {kind: table}
text: {kind: pooled, model: sentence-transformers/all-MiniLM-L6-v2}
model:
  detector: dirl
  rte: true
  itda: paper
  width: 64
  heads: 2
  word_width: 32
  feed_forward: 128
  dropout: 0.0
  normed_words: true
standardise: true
input_noise: 0.6
difference_gain: 6
losses: {dirl: 0.03, ccr: 0.05}
align_weight: 1.0e-4
sentence_grounding: 0.2
sentence_layer_share: 0.25
loss_pairs: 6
grounding_pairs: 16
no_sentences_share: 0.1
schedule: {batch: 32, optimizer: soap, rate: 3.0e-3, warmup: 30, weight_decay: 0.1, clip: 1}
