"""Training a captioner: its data, its objective and its steps."""
