"""What the authors of systems and readers may build on."""
