"""Files and users' objects in, checked arrays out; and the way back."""
