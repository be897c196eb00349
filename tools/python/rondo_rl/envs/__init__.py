"""The parts of environments.py: how a live Python object reaches the actors."""
