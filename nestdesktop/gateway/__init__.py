"""The one door for changes, and the turn that answers a message."""
