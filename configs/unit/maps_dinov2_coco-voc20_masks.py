# A stage after maps_dinov2_voc07_full: masks of the 20 VOC classes, from COCO's training photos.
_base_ = 'maps_dinov2_coco-mask_k0.py'

split = 'voc_all_base'
load_from = 'work_dirs/maps_dinov2_voc07_full/iter_5000.pth'
model = dict(split=split, stage='masks')
train_dataloader = dict(batch_size=2, dataset=dict(type='BaseBoxesDataset', split=split))
val_dataloader = test_dataloader = dict(dataset=dict(split=split))
train_cfg = dict(max_iters=500)
