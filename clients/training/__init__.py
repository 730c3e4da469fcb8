"""The parts of the environments in clients.env."""
