"""An AI companion that lives wholly on one computer."""

__version__ = "0.1.0"
