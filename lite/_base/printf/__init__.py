"""The one printf. It is not in `lite.fmt`, so that the logger loads it without `format_into`."""
