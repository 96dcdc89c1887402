"""BART writing (start, end, polarity) by pointing into the text: BART, VLP-MABSA, AoM and LRSA."""
