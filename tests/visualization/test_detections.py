import numpy as np
import torch
from mmdet.structures import DetDataSample
from mmengine.structures import InstanceData
from PIL import Image

from mmdet_anyshot.classes import ClassSplit
from mmdet_anyshot.visualization.detections import draw_detections


def test_base_is_blue_and_novel_is_orange(tmp_path):
    Image.new('RGB', (400, 200)).save(tmp_path / 'black.png')
    masks = torch.zeros(2, 200, 400, dtype=torch.bool)
    masks[0, 100:, :150] = masks[1, 100:, 250:] = True
    boxes = torch.tensor([[10.0, 10, 150, 190], [250, 10, 390, 190]])
    sample = DetDataSample(metainfo=dict(img_path=str(tmp_path / 'black.png')))
    sample.pred_instances = InstanceData(
        bboxes=boxes, labels=torch.tensor([0, 1]), scores=torch.ones(2), masks=masks
    )
    draw_detections(sample, ClassSplit.of((['a'], [r'$\nonsense$'])), tmp_path / 'out.png', 0.3)
    red, _, blue = np.array(Image.open(tmp_path / 'out.png')).astype(int).transpose(2, 0, 1)
    for row, base, novel in ((70, 150, 250), (150, 80, 320)):  # on the boxes, then in the masks
        assert blue[row, base] > red[row, base] + 30 and red[row, novel] > blue[row, novel] + 30
