"""A log as one HTML file. `findings` works out every figure, `page` packs them with the scripts that draw them."""
