"""Talk to model servers. One module for each API, and one for what they share."""
