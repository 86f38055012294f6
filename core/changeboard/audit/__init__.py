"""Agreement statistics, audit samples and reports."""
