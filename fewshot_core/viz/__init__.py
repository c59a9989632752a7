"""Pictures, animations and class colours."""
