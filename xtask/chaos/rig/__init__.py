"""What the trials share: the binary, its database, its scripted peers and its clients."""
