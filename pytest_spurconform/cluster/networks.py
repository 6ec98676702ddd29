"""The addresses at which nothing listens on `local`."""

# Reserved for documentation, so that an operator which dials a simulated pod reaches nobody.
PODS = ("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24")
SERVICES = "10.96.0.0/20"
