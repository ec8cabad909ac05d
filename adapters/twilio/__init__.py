"""Twilio: SMS, WhatsApp and phone calls."""
