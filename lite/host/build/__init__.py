"""Board profiles, features, the linker and packing: from lite's source to files for a board."""
