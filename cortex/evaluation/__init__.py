"""How good captions and maps are: metrics, verdicts, causes of errors and probes."""
