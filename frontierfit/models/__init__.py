"""The protocol that every model follows, and the models."""
