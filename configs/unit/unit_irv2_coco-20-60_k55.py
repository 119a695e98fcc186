_base_ = 'unit_irv2_coco-20-60_k0.py'

finetune = dict(shots=55, max_iters=6000)
