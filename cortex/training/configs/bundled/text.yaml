# The bundled text encoder. It makes up its own sentences, so it needs no dataset.
part: text
out: runs/text-encoder
schedule: {steps: 1500, batch: 64, optimizer: soap, rate: 8.0e-3, warmup: 50, weight_decay: 0.01, clip: 1,
  validate_every: 300}
