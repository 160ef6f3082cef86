"""What a compiled and a loaded model share: dispatch by shape and the scope. It imports nothing of the compiler."""
