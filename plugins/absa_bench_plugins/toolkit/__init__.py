"""What plugins share, third-party ones too.

`downloads`, `checkpoints`, `devices`, `prompt` and `trained` are cheap to import. The others import torch, so
import those inside the methods that use them.
"""
