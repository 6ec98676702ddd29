"""Watches, recorded history, and the waits that judge them."""
