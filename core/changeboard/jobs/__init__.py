"""The two processes that hold models: the worker for batch jobs, and the resident for what a person waits for."""
