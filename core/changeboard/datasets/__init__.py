"""Questions, exports, and the scoring of models on them."""
