"""The import paths of sb3-contrib's masking. Rondo's own classes all use masks."""
