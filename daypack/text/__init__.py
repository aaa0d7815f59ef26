"""The records that all parts share, and the rules for terms and sentences."""
