"""The `openai` backend."""
