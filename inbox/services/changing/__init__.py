"""What a change to settings or people does to the requests that are open."""
