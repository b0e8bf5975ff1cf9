"""A result for people to read: the summary, tables and plots."""
