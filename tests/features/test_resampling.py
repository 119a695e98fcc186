import cv2
import numpy as np
import pytest
import torch

from mmdet_anyshot.features.resampling import resized_to_tokens


@pytest.mark.parametrize(
    ('window', 'size', 'method'),
    [
        ((0, 0, 300, 200), (84, 56), cv2.INTER_AREA),
        ((31, 7, 142, 190), (56, 84), cv2.INTER_AREA),
        ((10, 20, 43, 42), (84, 56), cv2.INTER_LINEAR),
        ((5, 5, 89, 61), (84, 56), cv2.INTER_LINEAR),
        ((9, 9, 10, 10), (70, 70), cv2.INTER_LINEAR),
    ],
)
def test_a_window_is_resized_as_opencv_does_it(window, size, method):
    photo = np.random.default_rng(0).integers(0, 256, (200, 300, 3), dtype=np.uint8)
    left, top, right, bottom = window
    expected = cv2.resize(photo[top:bottom, left:right], size, interpolation=method)
    ours = resized_to_tokens(torch.from_numpy(photo), torch.tensor(window).double(), 24, 14)
    np.testing.assert_allclose(ours.int(), expected, atol=1)
