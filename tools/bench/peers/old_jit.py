"""Gives torch.jit.script its public name back, for peers that are older than this PyTorch."""

import torch.jit._script

torch.jit.script = torch.jit._script.script
