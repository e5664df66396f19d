"""Users' files as plain NumPy arrays: archives, tables, folders of samples, labels and printed numbers."""
