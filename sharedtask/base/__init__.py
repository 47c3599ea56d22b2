"""What every layer uses: errors, names, atomic files, secrets, progress."""
