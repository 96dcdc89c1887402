"""What plugins share, third-party ones too.

`downloads`, `checkpoints` and `devices` are cheap to import. The others import torch, so
import those inside the methods that use them.
"""
