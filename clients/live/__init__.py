"""Joining a running game, for the agent and the terminal."""
