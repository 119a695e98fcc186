_base_ = '_ablations.py'

unit = '../unit_r18_voc07_split1_k0.py'
with_res5 = {'finetune.shots': 10, 'finetune.options.model.also_finetune': ['roi_head.shared_head']}
rows = {
    'Faster R-CNN': dict(config='../faster-rcnn_r18_voc07_split1.py'),
    **{title: dict(config=unit, options=terms) for title, terms in _base_.box_ablations.items()},
    'k = 10': dict(config='../unit_r18_voc07_split1_k10.py'),
    'k = 10, with res5': dict(config=unit, options=with_res5),
}
figures = ['voc/novel/AP50', 'voc/base/AP50']
