"""CLEVR-Change's names for the three images of a scene."""

from cortex.data.ids import TWIN

# What stands before the number -> what the pair's id ends with.
PREFIXES = {"CLEVR_default_": "", "CLEVR_semantic_": "", "CLEVR_nonsemantic_": TWIN}
