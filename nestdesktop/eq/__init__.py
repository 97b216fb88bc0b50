"""NESTeq: the feeling pipeline and the companion's identity."""
