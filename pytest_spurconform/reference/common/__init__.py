"""What the controller, the operator and the worker share."""
