"""Users' data: captures, printed numbers, archives, tables and folders of samples."""
