# What `python app.py` opens with, on a Space too. Paths are relative to this file.
version: 1
datasets: [examples]
systems: [cortex, dirl]  # chosen at first; every bundled system is always on offer
predictions: []
# Also on offer on a Space with a GPU, so that two photos get a real caption.
gpu_systems: ["vlm:HuggingFaceM4/Idefics3-8B-Llama3"]
