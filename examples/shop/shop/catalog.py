from typing import NamedTuple


class Product(NamedTuple):
    name: str
    price: int
    grams: int


PRODUCTS = {
    "tea": Product("Green tea", 450, 100),
    "mug": Product("Stoneware mug", 1200, 400),
    "kettle": Product("Gooseneck kettle", 5400, 1300),
}


def find(sku):
    try:
        return PRODUCTS[sku.strip().lower()]
    except KeyError:
        raise LookupError(f"unknown product: {sku}") from None
