"""What people add to a dataset: notes, their own verdicts and ratings."""
