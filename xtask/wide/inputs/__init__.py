"""Generated targets, and the calls that fit them. At size 100 they have their usual size."""
