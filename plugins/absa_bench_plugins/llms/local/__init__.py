"""The `transformers` backend.

`engine` turns requests into `rows` and gives them to one of two paths. The `packed` path runs a model's own
forward pass with no padding and with shared prefixes computed once, through `attention` and `drafts`. The
`padded` path serves every other architecture with plain batches.
"""
