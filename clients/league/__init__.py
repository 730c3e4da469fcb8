"""The arena's tournaments: entries, games between bots' processes, and results."""
