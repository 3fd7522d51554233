"""From what the user named to an exact list of wheels."""
