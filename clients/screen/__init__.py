"""What the terminal client draws, and its keys."""
