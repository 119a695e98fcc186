# UniT's peer on base classes: stock Faster R-CNN C4 with the same boxes, sizes, rate and steps.
_base_ = 'unit_r18_voc07_split1_k0.py'

model = _base_.model
del model.unboxed_novel, model.roi_head.weak_head, model.roi_head.weak_shared_head
box_head = model.roi_head.bbox_head
del box_head.split, box_head.class_vectors, box_head.similarity
model.type, model.roi_head.type = 'FasterRCNN', 'StandardRoIHead'
box_head.update(type='BBoxHead', num_classes=20)  # the novel five never have a box

# The boxed half of each of UniT's batches.
train_dataloader = dict(
    batch_size=2,
    sampler=dict(_delete_=True, type='InfiniteSampler'),
    dataset=dict(type='BaseBoxesDataset'),
)
auto_scale_lr = dict(base_batch_size=8)
finetune = dict(base_work_dir='work_dirs/{{fileBasenameNoExtension}}')
