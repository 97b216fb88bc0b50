"""The wizard, and the forms that it shares with Settings."""
