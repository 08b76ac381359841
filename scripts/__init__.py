"""Set-up, packaging and checks that run outside the tests."""
