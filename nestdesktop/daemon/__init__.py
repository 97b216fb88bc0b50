"""NESTcode: the heartbeat."""
