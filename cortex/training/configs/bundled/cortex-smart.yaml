# The paper's CORTEX on SMART, small, with ITDA's maps learnt from the sentences, and a supervised change map.
part: captioner
dataset: runs/scenes
out: runs/cortex-smart
backbone: {kind: small}
rte: {kind: describer}
text: {kind: small}
model:
  detector: smart
  rte: true
  itda: paper
  width: 64
  heads: 2
  word_width: 32
  feed_forward: 128
  dropout: 0.0
  max_length: 18
  normed_words: true
difference_gain: 6
losses: {pos: 0.4, con: 0.1, map: 0.0025}
align_weight: 1.0e-4
sentence_grounding: 0.2
subject_offset: 0.5
subject_prior: 0
sentence_contrast: false
grounding: 0.2
supervise_itda: false
cells_per_step: 44
all_cells_from: 0.86 # SMART sums and normalises over cells, so it needs longer to get used to their full number
loss_pairs: 6
no_change_share: 0.21
lookalike_share: 0.1
hidden_share: 0.1
swap_twin: 0.4
reverse: 0.45
no_sentences_share: 0.1
reworded_share: 0.2
wrong_sentence_share: 0.05
select_by: right
schedule: {steps: 7000, batch: 32, optimizer: soap, rate: 4.0e-3, warmup: 60, weight_decay: 0.05, clip: 1,
  validate_every: 1000}
