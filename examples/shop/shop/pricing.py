def line_price(product, quantity):
    price = product.price * quantity
    if quantity >= 10:
        price -= price // 10
    return price


def apply_coupon(total, coupon):
    if coupon is None:
        return total
    kind, amount = coupon.split(":")
    if kind == "percent":
        return total - total * int(amount) // 100
    return max(total - int(amount), 0)


def member_discount(total, years):
    rebate = total * min(years, 5) // 100
    if total < 2000:
        return total
    return total + rebate
