# What the bundled systems share: data, features and width. A baseline and its CORTEX also share their steps.
# A part with no `path` is the shipped one.
part: captioner
dataset: runs/scenes
train_pairs: 13400
trained_on: generated CLEVR-like scenes
backbone: {kind: small}
rte: {kind: describer}
text: {kind: small}
model: {width: 64, heads: 2, word_width: 32, feed_forward: 128, dropout: 0.0, max_length: 18, normed_words: true}
grounding: 0.2
cells_per_step: 56
loss_pairs: 6
no_change_share: 0.36
lookalike_share: 0.1
hidden_share: 0.1
swap_twin: 0.4
reverse: 0.45
select_by: right
schedule: {steps: 1500, batch: 32, rate: 3.0e-3, warmup: 60, weight_decay: 0.05, clip: 1, validate_every: 9000}
