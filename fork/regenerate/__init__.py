"""Files that a command derives, such as lock files, are made anew at each sync."""
