"""What a capture is compared with. `interface.Reference` is all that the rest of lite knows of one."""
