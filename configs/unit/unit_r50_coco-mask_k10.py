_base_ = 'unit_r50_coco-mask_k0.py'

finetune = dict(shots=10)
