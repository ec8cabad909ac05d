"""Email: sent by SMTP, with replies and bounces read over IMAP."""
