"""Operations that the front ends offer as one, and that are several nodes of a graph. All front ends share them."""
