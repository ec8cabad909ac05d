"""Phone calls through Twilio."""
