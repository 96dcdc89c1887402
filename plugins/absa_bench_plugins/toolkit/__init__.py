"""What plugins share, third-party ones too.

`downloads`, `checkpoints` and `devices` are cheap to import. `loading`, `encoder` and `training` import torch
and transformers, so import those inside the methods that use them.
"""
