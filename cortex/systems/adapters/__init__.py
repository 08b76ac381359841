"""Other people's models as systems: a function, a prediction file or a vision-language model."""
