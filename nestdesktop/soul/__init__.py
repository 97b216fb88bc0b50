"""NESTsoul: who the companion is, gathered for each prompt."""
