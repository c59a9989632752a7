# The shipped scan model.
places: {street: 0.68, yard: 0.1, warehouse: 0.12, views: 0.1}
patterns:
  16 rings: 0.12
  32 rings: 0.08
  32 wide rings: 0.06
  40 rings: 0.05
  64 rings: 0.35
  64 wide rings: 0.08
  128 rings: 0.04
  128 wide rings: 0.04
  rosette: 0.06
  dome: 0.07
  raster: 0.05
layout: views
folder: views/train

# No weight is trained on these. They choose the three numbers of the card's decision.
validation: lidar/val
validation_classes: [car, person, road, sidewalk, terrain, building, fence, vegetation, trunk, pole, sign]

schedule: {steps: 3000, batch: 3, rate: 0.006}

credits:
  - "NYU Depth v2: Silberman et al., ECCV 2012, with the 40 classes of Gupta et al., CVPR 2013"
