"""Steps on an executor's workers.

The caller keeps the plan, the store and the API keys. A worker runs the same steps as the caller would, with
services that call back: so each result is stored as it arises, and the store's locks hold across machines.
"""
