"""How text is escaped and laid out in each language, whatever it says."""
