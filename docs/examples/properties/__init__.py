"""What must hold for every fit, and random cases on which `sweep.py` tries it."""
