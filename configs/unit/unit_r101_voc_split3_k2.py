_base_ = 'unit_r101_voc_split3_k0.py'

finetune = dict(shots=2)
