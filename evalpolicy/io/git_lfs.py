"""The short text that Git LFS leaves in place of a file that it has not fetched."""

LFS_POINTER_START = b"version https://git-lfs."
