async def refund(order: int) -> str:
    """Pays a customer back."""
    return f"Refunded order {order}."


async def email(to: str) -> str:
    """Tells a customer what was done."""
    return f"Wrote to {to}."
