"""What the benchmarks share: services, peers and loads."""
