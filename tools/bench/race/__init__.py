"""Races Rondo against other trainers on equal work: `make bench`."""
