"""What builds the generated parts of the manual."""
