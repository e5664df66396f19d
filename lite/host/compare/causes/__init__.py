"""Why a step differs."""
