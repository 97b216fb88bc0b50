"""The window, wizard and tray: the only Qt code."""
