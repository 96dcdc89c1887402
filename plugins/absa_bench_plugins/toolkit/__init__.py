"""What plugins share, third-party ones too.

`checkpoints`, `devices`, `downloads`, `fine_tuned`, `masking`, `pictures`, `prompt`, `trained` and `trials`
are cheap to import. The others import torch, so import those inside the methods that use them.
"""
