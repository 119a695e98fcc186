# UniT with ZS-YOLO's semantic confidence in its proposal head. It is in neither paper.
_base_ = 'unit_r50_coco_k0.py'

model = dict(
    rpn_head=dict(
        _delete_=True,
        type='ZSAnchorHead',
        in_channels=1024,
        feat_channels=512,
        stacked_convs=1,
        kernel_size=1,
        anchor_generator=_base_.model.rpn_head.anchor_generator,
        split=_base_.split,
        side_task=dict(type='PrototypeTask', size=20),
        prototypes=dict(
            type='TableVectors',
            file='data/zsd/attributes/coco_w2v_voc.txt',
            names_file='data/zsd/coco.names',
        ),
    )
)
finetune = dict(base_work_dir='work_dirs/{{fileBasenameNoExtension}}')
