# DIRL, small: the baseline, without text.
part: captioner
dataset: runs/scenes
out: runs/dirl
backbone: {kind: small}
model:
  detector: dirl
  width: 64
  heads: 2
  word_width: 32
  feed_forward: 128
  dropout: 0.0
  max_length: 18
  normed_words: true
losses: {dirl: 0.03, ccr: 0.05}
grounding: 0.2
cells_per_step: 44
loss_pairs: 6
no_change_share: 0.21
lookalike_share: 0.1
hidden_share: 0.1
swap_twin: 0.4
reverse: 0.45
select_by: right
schedule: {steps: 7000, batch: 32, optimizer: soap, rate: 4.0e-3, warmup: 60, weight_decay: 0.05, clip: 1,
  validate_every: 1000}
