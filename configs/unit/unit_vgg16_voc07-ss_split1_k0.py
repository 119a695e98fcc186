# The comparison with weakly supervised methods: VOC07 alone, VGG-16 and Selective Search.
_base_ = 'unit_r101_voc_split1_k0.py'

vgg = dict(_delete_=True, model_name='timm/vgg16.tv_in1k')
model = dict(
    backbone=dict(
        **vgg, type='LibraryBackbone', layers=[f'features.{i}' for i in range(30)], frozen=10
    ),
    rpn_head=None,
    roi_head=dict(
        bbox_roi_extractor=dict(roi_layer=dict(output_size=7), out_channels=512),
        shared_head=dict(**vgg, type='LibraryLayers', layers=['pre_logits']),
        weak_shared_head=None,
        weak_head=dict(num_proposals=2000),
        bbox_head=dict(in_channels=4096),
    ),
)
train_pipeline = _base_.train_pipeline_with_proposals
test_pipeline = _base_.test_pipeline_with_proposals
train_pipeline[1].num_max_proposals = test_pipeline[1].num_max_proposals = 2000
trainval07 = dict(**_base_.train_data[0], proposal_file='proposals/voc07_trainval_ss.pkl')
train_dataloader = dict(
    dataset=dict(dataset=dict(**trainval07, _delete_=True), pipeline=train_pipeline)
)
val_dataloader = test_dataloader = dict(
    dataset=dict(dataset=dict(proposal_file='proposals/voc07_test_ss.pkl'), pipeline=test_pipeline)
)
optim_wrapper = dict(optimizer=dict(lr=0.001))
train_cfg = dict(max_iters=70_000)
param_scheduler = [_base_.warm_up, dict(type='MultiStepLR', by_epoch=False, milestones=[40_000])]
finetune = dict(base_work_dir='work_dirs/{{fileBasenameNoExtension}}')
