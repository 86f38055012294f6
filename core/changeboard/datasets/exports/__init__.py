"""Write a project's results in the formats that others read."""
