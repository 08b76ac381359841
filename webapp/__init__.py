"""The Gradio app. It shows what the `cortex` library computes; all of it is internal."""
