"""Brings history in from files."""
