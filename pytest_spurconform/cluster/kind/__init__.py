"""kind clusters, and the images that run in them."""
