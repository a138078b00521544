"""What training takes for the object in a reference that may show more."""

import cv2
import numpy as np
import pytest

from odd_core import Detector, train_model
from tests.pictures import background, pack, plant, shop_page, texture


def box_in_photo(detector, picture):
    photo = background(0)
    planted = plant(photo, picture, (320, 240))
    (found,) = detector.detect(photo)
    return found.object, found.box == pytest.approx(planted, abs=10)


@pytest.mark.parametrize("size", [(300, 300), (240, 320)])
@pytest.mark.filterwarnings("error")
def test_tight_crops_that_share_a_design_stay_whole(size):
    def tea(flavour):
        design = (texture(5, *size) * (0.15, 0.2, 0.5)).astype(np.uint8)
        plant(
            design, (texture(flavour, 130, 130) * (0.3, 0.7, 0.2) + (175, 70, 0)).astype(np.uint8), np.divide(size, 2)
        )
        return design

    model = train_model({"green": tea(1), "black": tea(2)})
    assert model.views.derived.any()
    assert box_in_photo(Detector(model), tea(2)) == ("black", True)


@pytest.mark.parametrize("size", [(1366, 768), (1500, 820), (720, 1560)])
def test_a_shops_page_is_left_out_around_its_product(size):
    products = {f"item{seed}": texture(seed, 260, 340) for seed in range(2)}
    with pytest.warns(UserWarning, match="cut down"):
        detector = Detector(train_model({name: shop_page(each, *size) for name, each in products.items()}))
    assert box_in_photo(detector, products["item1"]) == ("item1", True)
    assert detector.detect(shop_page(texture(7, 260, 340), *size)) == []


def test_a_single_page_teaches_its_product_and_not_its_shop():
    with pytest.warns(UserWarning, match="cut down"):
        detector = Detector(train_model({"item": shop_page(pack(1, 2))}))
    assert box_in_photo(detector, pack(1, 2)) == ("item", True)
    assert len(detector.detect(shop_page(pack(1, 2)))) == 1
    assert [detector.detect(shop_page(pack(design, 3))) for design in range(2, 8)] == [[]] * 6


def test_nothing_stands_in_front_of_an_icon():
    icon = cv2.circle(np.full((200, 200, 3), (200, 40, 40), np.uint8), (100, 100), 50, (255,) * 3, 12, cv2.LINE_AA)
    views = train_model({"ring": icon, "other": texture(0)}).views
    assert views.windows[:, 2].min() == 1
