"""Push services, pagers and chats, through the Apprise library."""
