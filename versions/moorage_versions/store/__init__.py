"""What is installed, and what keeps it there."""
