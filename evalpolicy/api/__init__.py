"""One function a command. Each calls the stages in order, and none prints."""
