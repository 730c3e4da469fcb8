"""Optional programs for other kinds of player. game.py never imports them."""
