"""Settings for people, teams and agents, and for how people sign in."""
