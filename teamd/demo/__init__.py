"""`teamctl demo`: a whole round with scripted seats, in a scratch repository and a scratch state folder."""
