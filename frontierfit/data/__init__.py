"""Frames and files in: columns as numbers or factors, firms and periods. It knows no formula."""
