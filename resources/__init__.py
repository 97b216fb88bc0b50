"""Prompts, the model catalogue, icons and the style sheet."""
