"""Tag each word with its place in an aspect and the polarity: D-GCN, RpBERT and UMT."""
