"""Labels, the training loop and the trainers."""
