# The control: DIRL on features that hold what the describer knows.
part: captioner
dataset: runs/scenes
out: runs/dirl-objects
train_pairs: 13400
backbone: {kind: scene}
model:
  detector: dirl
  width: 64
  heads: 2
  word_width: 32
  feed_forward: 128
  dropout: 0.0
  max_length: 18
  normed_words: true
losses: {dirl: 0.001, ccr: 0.001}
grounding: 0.1
no_change_share: 0.33
lookalike_share: 0.15
swap_twin: 0.15
reverse: 0.3
select_by: right
schedule: {steps: 9000, batch: 64, rate: 3.0e-3, warmup: 100, weight_decay: 0.05, clip: 1, validate_every: 9000}
