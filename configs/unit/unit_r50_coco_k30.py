_base_ = 'unit_r50_coco_k0.py'

finetune = dict(shots=30)
