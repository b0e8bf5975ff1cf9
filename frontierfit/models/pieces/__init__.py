"""What can be added to a frontier. Each follows `models/frontier/piece.py`, and knows no other."""
