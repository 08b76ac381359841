"""BLEU, METEOR, ROUGE-L, CIDEr and SPICE, with their intervals."""
