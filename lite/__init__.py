"""See what ML code does on a microcontroller. Import the part you need: this loads nothing."""

__version__ = "0.2.0"
