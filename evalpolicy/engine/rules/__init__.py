"""The evaluation of a rule: which groups it judges, its value against its limit, its bounds and its
waivers.
"""
