# What `python app.py` opens with, on a Space too. Paths are relative to this file.
version: 1
datasets: [examples]
systems: [cortex, dirl, matcher]  # chosen at first; every bundled system is always on offer
predictions: []
opening_pair: "000020.png"  # of the examples; any other dataset opens at its start
# Also on offer on a Space with a GPU, as a second opinion on photos.
gpu_systems: ["vlm:HuggingFaceM4/Idefics3-8B-Llama3"]
