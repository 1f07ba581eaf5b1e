"""The sentences that results carry, made last from typed facts. No code reads them back."""
