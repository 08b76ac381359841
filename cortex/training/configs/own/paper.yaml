# What `cortex fit` trains on a GPU: the paper's parts and width, the release's losses, and our grounding from
# sentences. Its DIRL has no text. The steps and the longest caption follow from the data.
part: captioner
out: runs/own
backbone: {kind: resnet, model: timm/resnet101.tv_in1k}
rte: {kind: table}
text: {kind: bert, model: google-bert/bert-base-uncased}
model: {detector: dirl, rte: true, itda: paper, normed_words: true}
standardise: true
losses: {dirl: 0.03, ccr: 0.05}
align_weight: 1.0e-4
sentence_grounding: 0.2
sentence_layer_share: 0.25
no_sentences_share: 0.1
schedule: {batch: 32, rate: 2.0e-4, warmup: 200, clip: 1, precision: fp16}
