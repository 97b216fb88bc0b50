"""Finds stored feelings again, by meaning and by words."""
