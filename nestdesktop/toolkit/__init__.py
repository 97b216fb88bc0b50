"""How a tool is declared and looked up."""
