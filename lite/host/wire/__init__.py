"""What a board sends: frames, and the log records and captured tensors in them."""
