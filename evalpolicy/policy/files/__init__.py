"""From a file's bytes to the values of a policy, with the position of each and of every fault."""
