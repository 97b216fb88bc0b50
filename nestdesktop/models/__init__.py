"""Finding, installing and running models."""
