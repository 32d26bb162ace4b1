"""`extends`: a child merged with its parent, and what a child may not change."""
