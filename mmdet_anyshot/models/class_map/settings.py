"""The recipe's tuned numbers: ``train_cfg``, and those that no config changes."""

from dataclasses import dataclass

# Learning maps
OBJECT_SHARES = (1 / 384, 1 / 96, 1 / 24, 1 / 6)  # of the photo: what a tag's object may cover
MIN_AREA = 20  # tokens, so that a tiny box does not make every stray token costly
PSEUDO_LABEL_MAP_WEIGHT = 0.5

# Learning boxes
HARD_NEGATIVE_LOGIT = -2.0  # an absent class with this logit shows the box head what to reject
QUALITY_IOUS = (0.2, 0.8)  # the IoUs whose target quality is 0, and 1
SMALL_BOX_PRIORITY = 0.15  # a power of the area; where boxes overlap, tokens serve the smaller
MIN_VISIBLE = 0.7  # of a box in a window, for it to count as an object there
RESIZE_ZOOMS, RESIZE_LOG_STRETCH, RESIZE_MIN_SIDE = (0.45, 0.9), 0.4, 4

# Mining pseudo-labels
MINING_NMS_IOU, MINING_MAX_COVER, MAX_PSEUDO_LABELS = 0.3, 0.5, 30

# Scoring detections
MIN_LOGIT = -3.5  # of a photo, for a class to get a look; `test_cfg.min_logit` overrides it
MAP_MARGIN = 1.0  # logits; mining needs none, as it knows that the class is there
PRESENCE_POWER = 0.25
CANDIDATE_SHARE = 4  # the best token of every so many proposes its box
AGREEMENT_IOU, AGREEMENT_POWER, NESTING_POWER = 0.6, 0.6, 2

# The second stage
CROPS_PER_BOX, CROPS_PER_PHOTO, CONTENT_DROPOUT = 3, 8, 0.3
JITTER, JITTER_PIXELS = (0.02, 0.14), 14  # the range of a side's standard error, in box sizes
MIN_REVISED_SCORE, UNREVISED_QUALITY, REVISED_NMS_IOU = 0.05, 0.5, 0.6
UNTUNED_SHARE = 0.75  # of the way to the crop's box; the head may not know where a class ends

# Classifying crops
CLASSIFIED_PER_PHOTO, MIN_CLASSIFIED_SCORE, MIN_SHARE = 3, 0.05, 0.01
MIN_PRIOR = 0.3  # of a class that the first stage did not think of, beside 1 for its choice


@dataclass(frozen=True)
class TrainSettings:
    """``train_cfg``. Times are shares of the run; 1 is never.

    Attributes:
        mine_from: From then on, the best boxes of tagged classes teach their maps.
        mine_boxed_from: From then on, so do those of classes with boxes, in their unboxed photos.
        self_train_from: From then on, they teach the box head too.
        warm_steps: None starts before this step. A young head boxes parts, and mining would
            shrink the maps onto them.
        mined_share: A mined box scores at least this share of the best in its photo.
        contrast: The weight of ``ClassMapHead.contrast_loss``.
        centre_prior: How many logits a tagged class loses at the middle of the photo's edge. With
            few photos, the wall behind every sofa would explain the tags as well as the sofa.
        spare_lookalikes: In a partly boxed photo, tokens this similar to a box's are no background.
            Ten boxed cells would otherwise be learned apart from the thousands like them.
        ignored_are_objects: Whether the map should be high in ignored boxes, as in crowds. A
            teacher's unsure guesses count neither way.
        shrunk_share: How often the box head sees drawn boxes in a random ``TokenResize``.
        window_tokens: The box head trains on windows of this size, as its cost is their square.
        classes_per_photo: How many of a photo's classes the box head runs on in a step.
    """

    mine_from: float = 0.3
    mine_boxed_from: float = 1.0
    self_train_from: float = 0.7
    warm_steps: int = 750
    mined_share: float = 0.6
    contrast: float = 0.0
    centre_prior: float = 0.0
    spare_lookalikes: float | None = None
    ignored_are_objects: bool = True
    shrunk_share: float = 0.0
    window_tokens: int = 900
    classes_per_photo: int = 2
