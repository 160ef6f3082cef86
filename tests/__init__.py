"""A regular package, since any installed package of this name would hide a namespace."""
