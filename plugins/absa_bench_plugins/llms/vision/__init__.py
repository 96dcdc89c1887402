"""The `vision` backend: a vision-language model on this machine."""
