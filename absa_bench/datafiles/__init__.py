"""Files of examples: reading, writing and describing them."""
