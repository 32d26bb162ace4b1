"""What an argument stands for: files, folders, pipes, or a table in memory."""
