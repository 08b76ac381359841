"""What is trained on generated scenes: the describer, the text encoder and the bundled systems."""
