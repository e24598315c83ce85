import pytest
from shop.cart import Cart


def cart_of(member_years=None, **quantities):
    cart = Cart(member_years)
    for sku, quantity in quantities.items():
        cart.add(sku, quantity)
    return cart


def test_an_empty_cart_costs_nothing():
    assert Cart().total() == 0


def test_unknown_products_are_refused():
    with pytest.raises(LookupError):
        cart_of(coffee=1)


def test_quantities_must_be_positive():
    with pytest.raises(ValueError, match="at least 1"):
        cart_of(tea=0)


@pytest.mark.parametrize(("sku", "quantity", "total"), [("tea", 1, 800), ("mug", 2, 3050), ("kettle", 1, 5400)])
def test_shipping_depends_on_weight_and_value(sku, quantity, total):
    assert cart_of(**{sku: quantity}).total() == total


def test_ten_of_a_kind_are_cheaper():
    assert cart_of(tea=10).subtotal() == 4050


@pytest.mark.parametrize(("coupon", "subtotal"), [("percent:25", 900), ("cents:200", 1000), ("cents:5000", 0)])
def test_coupons(coupon, subtotal):
    cart = cart_of(mug=1)
    cart.coupon = coupon
    assert cart.subtotal() == subtotal


def test_small_orders_earn_no_rebate():
    assert cart_of(member_years=3, tea=2).subtotal() == 900


def test_new_members_earn_no_rebate():
    assert cart_of(member_years=0, kettle=1).subtotal() == 5400


def test_loyal_customers_pay_less():
    assert cart_of(member_years=3, kettle=1).total() == 5238


def test_rebate_stops_growing_after_five_years():
    assert cart_of(member_years=9, mug=2).subtotal() == 2280
