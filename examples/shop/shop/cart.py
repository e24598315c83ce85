from shop import catalog, pricing, shipping


class Cart:
    def __init__(self, member_years=None):
        self.quantities = {}
        self.member_years = member_years
        self.coupon = None

    def add(self, sku, quantity=1):
        if quantity < 1:
            raise ValueError("quantity must be at least 1")
        product = catalog.find(sku)
        self.quantities[product] = self.quantities.get(product, 0) + quantity

    def subtotal(self):
        total = sum(pricing.line_price(product, count) for product, count in self.quantities.items())
        if self.member_years is not None:
            total = pricing.member_discount(total, self.member_years)
        return pricing.apply_coupon(total, self.coupon)

    def total(self):
        subtotal = self.subtotal()
        grams = sum(product.grams * count for product, count in self.quantities.items())
        return subtotal + shipping.shipping_cost(subtotal, grams)
