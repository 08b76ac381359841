base: [scorer, _cortex]
out: runs/cortex-scorer
align_weight: 1.0e-3
