"""Paths, settings, clock and events: what every other package stands on."""
