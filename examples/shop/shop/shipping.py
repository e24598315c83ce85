FREE_FROM = 5000


def shipping_cost(total, grams):
    if grams == 0 or total >= FREE_FROM:
        return 0
    if grams <= 500:
        return 350
    return 650
