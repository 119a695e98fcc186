Collections:
  - Name: UniT
    Paper:
      Title: 'UniT: Unified Knowledge Transfer for Any-shot Object Detection and Segmentation'
    README: configs/unit/README.md

# Measured figures are in docs/results.md. The only published weights are the shipped base.
Models:
  - Name: faster-rcnn_r18_voc07_split1
    In Collection: UniT
    Config: configs/unit/faster-rcnn_r18_voc07_split1.py
  - Name: maps_dinov2-base_voc07_split1_k0
    In Collection: UniT
    Config: configs/unit/maps_dinov2-base_voc07_split1_k0.py
  - Name: maps_dinov2_coco-mask_k0
    In Collection: UniT
    Config: configs/unit/maps_dinov2_coco-mask_k0.py
  - Name: maps_dinov2_coco-voc20_masks
    In Collection: UniT
    Config: configs/unit/maps_dinov2_coco-voc20_masks.py
  - Name: maps_dinov2_coco_k0
    In Collection: UniT
    Config: configs/unit/maps_dinov2_coco_k0.py
  - Name: maps_dinov2_voc07_base15
    In Collection: UniT
    Config: configs/unit/maps_dinov2_voc07_base15.py
  - Name: maps_dinov2_voc07_full
    In Collection: UniT
    Config: configs/unit/maps_dinov2_voc07_full.py
  - Name: maps_dinov2_voc07_split1_k0
    In Collection: UniT
    Config: configs/unit/maps_dinov2_voc07_split1_k0.py
  - Name: maps_dinov2_voc07_split2_k0
    In Collection: UniT
    Config: configs/unit/maps_dinov2_voc07_split2_k0.py
  - Name: maps_dinov2_voc07_split3_k0
    In Collection: UniT
    Config: configs/unit/maps_dinov2_voc07_split3_k0.py
  - Name: unit_alexnet_coco-20-60-mcg_full
    In Collection: UniT
    Config: configs/unit/unit_alexnet_coco-20-60-mcg_full.py
  - Name: unit_alexnet_coco-20-60-mcg_k0
    In Collection: UniT
    Config: configs/unit/unit_alexnet_coco-20-60-mcg_k0.py
  - Name: unit_dinov2_coco-mask_k0
    In Collection: UniT
    Config: configs/unit/unit_dinov2_coco-mask_k0.py
  - Name: unit_dinov2_coco_full
    In Collection: UniT
    Config: configs/unit/unit_dinov2_coco_full.py
  - Name: unit_dinov2_coco_k0
    In Collection: UniT
    Config: configs/unit/unit_dinov2_coco_k0.py
  - Name: unit_dinov2_scenes_k0
    In Collection: UniT
    Config: configs/unit/unit_dinov2_scenes_k0.py
  - Name: unit_dinov2_voc07_full
    In Collection: UniT
    Config: configs/unit/unit_dinov2_voc07_full.py
  - Name: unit_dinov2_voc07_split1_k0
    In Collection: UniT
    Config: configs/unit/unit_dinov2_voc07_split1_k0.py
  - Name: unit_dinov2_voc07_split2_k0
    In Collection: UniT
    Config: configs/unit/unit_dinov2_voc07_split2_k0.py
  - Name: unit_dinov2_voc07_split3_k0
    In Collection: UniT
    Config: configs/unit/unit_dinov2_voc07_split3_k0.py
  - Name: unit_irv2_coco-20-60_k0
    In Collection: UniT
    Config: configs/unit/unit_irv2_coco-20-60_k0.py
  - Name: unit_irv2_coco-20-60_k12
    In Collection: UniT
    Config: configs/unit/unit_irv2_coco-20-60_k12.py
  - Name: unit_irv2_coco-20-60_k33
    In Collection: UniT
    Config: configs/unit/unit_irv2_coco-20-60_k33.py
  - Name: unit_irv2_coco-20-60_k55
    In Collection: UniT
    Config: configs/unit/unit_irv2_coco-20-60_k55.py
  - Name: unit_irv2_coco-20-60_k76
    In Collection: UniT
    Config: configs/unit/unit_irv2_coco-20-60_k76.py
  - Name: unit_irv2_coco-20-60_k96
    In Collection: UniT
    Config: configs/unit/unit_irv2_coco-20-60_k96.py
  - Name: unit_r101_voc_full
    In Collection: UniT
    Config: configs/unit/unit_r101_voc_full.py
  - Name: unit_r101_voc_split1_k0
    In Collection: UniT
    Config: configs/unit/unit_r101_voc_split1_k0.py
  - Name: unit_r101_voc_split1_k1
    In Collection: UniT
    Config: configs/unit/unit_r101_voc_split1_k1.py
  - Name: unit_r101_voc_split1_k10
    In Collection: UniT
    Config: configs/unit/unit_r101_voc_split1_k10.py
  - Name: unit_r101_voc_split1_k2
    In Collection: UniT
    Config: configs/unit/unit_r101_voc_split1_k2.py
  - Name: unit_r101_voc_split1_k3
    In Collection: UniT
    Config: configs/unit/unit_r101_voc_split1_k3.py
  - Name: unit_r101_voc_split1_k5
    In Collection: UniT
    Config: configs/unit/unit_r101_voc_split1_k5.py
  - Name: unit_r101_voc_split2_k0
    In Collection: UniT
    Config: configs/unit/unit_r101_voc_split2_k0.py
  - Name: unit_r101_voc_split2_k1
    In Collection: UniT
    Config: configs/unit/unit_r101_voc_split2_k1.py
  - Name: unit_r101_voc_split2_k10
    In Collection: UniT
    Config: configs/unit/unit_r101_voc_split2_k10.py
  - Name: unit_r101_voc_split2_k2
    In Collection: UniT
    Config: configs/unit/unit_r101_voc_split2_k2.py
  - Name: unit_r101_voc_split2_k3
    In Collection: UniT
    Config: configs/unit/unit_r101_voc_split2_k3.py
  - Name: unit_r101_voc_split2_k5
    In Collection: UniT
    Config: configs/unit/unit_r101_voc_split2_k5.py
  - Name: unit_r101_voc_split3_k0
    In Collection: UniT
    Config: configs/unit/unit_r101_voc_split3_k0.py
  - Name: unit_r101_voc_split3_k1
    In Collection: UniT
    Config: configs/unit/unit_r101_voc_split3_k1.py
  - Name: unit_r101_voc_split3_k10
    In Collection: UniT
    Config: configs/unit/unit_r101_voc_split3_k10.py
  - Name: unit_r101_voc_split3_k2
    In Collection: UniT
    Config: configs/unit/unit_r101_voc_split3_k2.py
  - Name: unit_r101_voc_split3_k3
    In Collection: UniT
    Config: configs/unit/unit_r101_voc_split3_k3.py
  - Name: unit_r101_voc_split3_k5
    In Collection: UniT
    Config: configs/unit/unit_r101_voc_split3_k5.py
  - Name: unit_r18_voc07_split1_k0
    In Collection: UniT
    Config: configs/unit/unit_r18_voc07_split1_k0.py
  - Name: unit_r18_voc07_split1_k10
    In Collection: UniT
    Config: configs/unit/unit_r18_voc07_split1_k10.py
  - Name: unit_r50-zsrpn_coco_k0
    In Collection: UniT
    Config: configs/unit/unit_r50-zsrpn_coco_k0.py
  - Name: unit_r50_coco-mask_full
    In Collection: UniT
    Config: configs/unit/unit_r50_coco-mask_full.py
  - Name: unit_r50_coco-mask_k0
    In Collection: UniT
    Config: configs/unit/unit_r50_coco-mask_k0.py
  - Name: unit_r50_coco-mask_k10
    In Collection: UniT
    Config: configs/unit/unit_r50_coco-mask_k10.py
  - Name: unit_r50_coco-mask_k20
    In Collection: UniT
    Config: configs/unit/unit_r50_coco-mask_k20.py
  - Name: unit_r50_coco-mask_k5
    In Collection: UniT
    Config: configs/unit/unit_r50_coco-mask_k5.py
  - Name: unit_r50_coco-tfa_k0
    In Collection: UniT
    Config: configs/unit/unit_r50_coco-tfa_k0.py
  - Name: unit_r50_coco_full
    In Collection: UniT
    Config: configs/unit/unit_r50_coco_full.py
  - Name: unit_r50_coco_k0
    In Collection: UniT
    Config: configs/unit/unit_r50_coco_k0.py
  - Name: unit_r50_coco_k10
    In Collection: UniT
    Config: configs/unit/unit_r50_coco_k10.py
  - Name: unit_r50_coco_k30
    In Collection: UniT
    Config: configs/unit/unit_r50_coco_k30.py
  - Name: unit_vgg16_voc07-ss_split1_k0
    In Collection: UniT
    Config: configs/unit/unit_vgg16_voc07-ss_split1_k0.py
  - Name: unit_vgg16_voc07-ss_split2_k0
    In Collection: UniT
    Config: configs/unit/unit_vgg16_voc07-ss_split2_k0.py
  - Name: unit_vgg16_voc07-ss_split3_k0
    In Collection: UniT
    Config: configs/unit/unit_vgg16_voc07-ss_split3_k0.py
