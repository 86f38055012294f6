"""Words for places and changes, question templates, balancing and bias."""
