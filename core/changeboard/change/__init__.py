"""From pairs to judged regions."""
