"""The components that ship with absa-bench. Each subpackage but `toolkit` is an ordinary plugin."""
