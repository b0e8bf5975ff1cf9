"""Tests, the bootstrap, and the comparison of models."""
