base: [smart, _cortex]
out: runs/cortex-smart
