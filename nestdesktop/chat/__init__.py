"""NESTchat: conversations, their branches and drafts."""
