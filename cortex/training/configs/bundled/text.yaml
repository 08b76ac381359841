# The bundled text encoder. It makes up its own sentences, so it needs no dataset.
part: text
out: runs/text
schedule: {steps: 2500, batch: 64, rate: 1.0e-2, warmup: 50, clip: 1, validate_every: 500}
