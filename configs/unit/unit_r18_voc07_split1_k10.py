_base_ = 'unit_r18_voc07_split1_k0.py'

finetune = dict(shots=10)
