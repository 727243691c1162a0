"""Racing decisions while everything around them fails, and the checker that judges the outcome."""
