"""What GPU backends share on the host: memory, views, statuses, and the launches that make each primitive."""
