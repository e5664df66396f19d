"""What every layer of the host may use: the terminal, pipes, text files and optional packages."""
