# What all six bundled systems share: data, features and width. A baseline and its CORTEX also share their steps.
part: captioner
dataset: runs/scenes
trained_on: generated CLEVR-like scenes
backbone: {kind: scene, path: runs/backbone}
rte: {kind: describer}
text: {kind: small, path: runs/text}
model: {width: 64, heads: 2, word_width: 32, feed_forward: 128, dropout: 0.0, max_length: 18, normed_words: true}
grounding: 0.1
no_change_share: 0.33
lookalike_share: 0.15
swap_twin: 0.15
reverse: 0.3
select_by: right
# SMART spends its first 400 steps or so on a plateau, and a much shorter schedule can end before it has left it.
# Validation comes at the end only, so that what ships has had every step.
schedule: {steps: 3000, batch: 64, rate: 3.0e-3, warmup: 100, weight_decay: 0.05, clip: 1, validate_every: 9000}
