"""The one comparison behind `lite diff` and `lite validate`."""
