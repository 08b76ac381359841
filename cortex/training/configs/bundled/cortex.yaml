base: [dirl, _cortex]
out: runs/cortex
