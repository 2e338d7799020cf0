"""What every capability works on: a fork's files, its upstream, and a draft of its next commit."""
