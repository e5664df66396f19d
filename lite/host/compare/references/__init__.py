"""What a board is compared with: recorded values, a model or a Python function."""
