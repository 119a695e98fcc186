"""An MMDetection user's own config, run by MMDetection's own tools."""

import subprocess
import sys
from pathlib import Path

import mmdet
import torch
from helpers import SPLIT, coco_source
from mmdet.apis import DetInferencer, inference_detector, init_detector

CONFIG = """
_base_ = 'mmdet::faster_rcnn/faster-rcnn_r50_fpn_1x_coco.py'
custom_imports = dict(imports=['mmdet_anyshot'])

split = {split}
model = dict(
    type='UniT',
    roi_head=dict(
        type='UniTRoIHead',
        bbox_head=dict(
            type='SimilarityTransferBBoxHead',
            split=split,
            class_vectors=dict(type='WordVectors', source={vectors!r}),
        ),
    ),
)
_base_.train_pipeline[2].scale = _base_.test_pipeline[1].scale = (128, 96)
train_dataloader = dict(
    num_workers=0,
    persistent_workers=False,
    dataset=dict(
        _delete_=True, type='TwoStreamDataset', split=split, dataset={train},
        pipeline=_base_.train_pipeline,
    ),
)
val_dataloader = test_dataloader = dict(
    num_workers=0,
    persistent_workers=False,
    dataset=dict(**{test}, indices=2, pipeline=_base_.test_pipeline),
)
val_evaluator = test_evaluator = dict(type='SplitCocoMetric', split=split, ann_file={truth!r})
train_cfg = dict(max_epochs=1)
"""
SMALL = [
    'model.backbone.depth=18',
    'model.backbone.init_cfg=None',
    'model.neck.in_channels=[64,128,256,512]',
    'model.roi_head.bbox_head.fc_out_channels=32',
    'model.test_cfg.rpn.max_per_img=20',
    'model.train_cfg.rpn_proposal.max_per_img=20',
]


def test_stock_faster_rcnn_with_swapped_parts(scenes, tmp_path):
    names, vectors = SPLIT['base'] + SPLIT['novel'], tmp_path / 'vectors.txt'
    vectors.write_text(''.join(f'{name} 1 {i}\n' for i, name in enumerate(names)))
    sources = dict(
        train=dict(coco_source(scenes, 'train'), indices=4), test=coco_source(scenes, 'test')
    )
    text = CONFIG.format(
        split=SPLIT, vectors=str(vectors), truth=str(scenes / 'test.json'), **sources
    )
    (tmp_path / 'own.py').write_text(text)
    stock_train = Path(mmdet.__file__).parent / '.mim/tools/train.py'
    command = [sys.executable, stock_train, 'own.py', '--work-dir', 'work', '--cfg-options', *SMALL]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert 'loss_mil' in done.stdout and 'coco/all/bbox_AP' in done.stdout

    vectors.unlink()  # the checkpoint carries them
    config, checkpoint, photo = map(
        str, (tmp_path / 'work/own.py', tmp_path / 'work/epoch_1.pth', scenes / 'test/0001.png')
    )
    model = init_detector(config, checkpoint, device='cpu')
    found = inference_detector(model, photo).pred_instances
    assert model.dataset_meta['classes'] == tuple(names) and len(found) > 0
    (inferred,) = DetInferencer(config, checkpoint, device='cpu', show_progress=False)(photo)[
        'predictions'
    ]
    torch.testing.assert_close(torch.tensor(inferred['bboxes']), found.bboxes)
