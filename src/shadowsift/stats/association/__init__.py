"""How strongly columns of any kind go together, and which of them repeat one another."""
