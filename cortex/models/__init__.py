"""The papers' networks: detectors, ITDA and the decoder."""
