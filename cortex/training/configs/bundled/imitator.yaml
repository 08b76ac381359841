# The bundled backbone. It reads the after image of each pair, and no label.
part: imitator
dataset: runs/scenes
out: runs/imitator
teacher: timm/resnet18.a1_in1k
train_pairs: 3400
validation_pairs: 100
schedule: {steps: 6000, batch: 16, rate: 6.0e-3, warmup: 100, weight_decay: 0.05, clip: 1, validate_every: 1000}
