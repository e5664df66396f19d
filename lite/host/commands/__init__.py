"""The commands: their arguments, reports and plots. None imports another."""
