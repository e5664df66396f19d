"""Why a step differs. `search.diagnose` is the way in, and `diagnosis` has what it gives."""
