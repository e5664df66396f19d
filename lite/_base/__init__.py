"""What every layer may use. Nothing here imports from the rest of lite."""
