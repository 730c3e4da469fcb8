"""The results page: one HTML file that needs no server."""
