_base_ = 'unit_r101_voc_split1_k0.py'

finetune = dict(shots=5)
