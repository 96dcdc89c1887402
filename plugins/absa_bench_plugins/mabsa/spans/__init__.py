"""Extract spans by their boundaries, then classify each: SPAN and JML."""
