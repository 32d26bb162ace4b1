"""Raw batches to a `Dataset`: which columns a policy reads, what is wrong in them, and their
groups.
"""
