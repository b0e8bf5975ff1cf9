"""Panels in which each firm has an effect or persistent inefficiency, and u is transient."""
