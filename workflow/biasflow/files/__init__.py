"""Users' files, pinned downloads, result files and resume stores."""
