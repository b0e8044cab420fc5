"""`python -m cart_service` is `cart`."""

from cart_service.cli import main

main(prog_name="cart")
