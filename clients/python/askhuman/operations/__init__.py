"""What an agent can do, written once for both clients."""
