# What all six bundled systems share: data, features, width and budget.
part: captioner
dataset: runs/scenes
trained_on: generated CLEVR-like scenes
backbone: {kind: scene, path: runs/backbone}
rte: {kind: describer}
text: {kind: small, path: runs/text}
model: {width: 64, heads: 2, word_width: 32, feed_forward: 128, dropout: 0.0, max_length: 18, normed_words: true}
grounding: 0.1
no_change_share: 0.2
swap_twin: 0.25
reverse: 0.35
select_by: right
schedule: {steps: 8000, batch: 64, rate: 4.0e-3, warmup: 100, weight_decay: 0.05, clip: 1, validate_every: 1000}
