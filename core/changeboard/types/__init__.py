"""The records that cross package borders. They know nothing of how they are stored."""
