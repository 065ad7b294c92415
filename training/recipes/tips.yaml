# Trains models/tips. Paths are relative to --data.
model: tips
seed: 0
boxes:
  table: m2cai16/boxes.csv
  validation_videos: [74]
  test_videos: [67, 73]
tipless_tools: [specimen_bag]
clips: cholec80/clips
clip_stride: 3
validation_tips: mitracks/tips.csv
simulation: {examples: 12000, with_flow: 6000, dry_lab: 1800, composites: 3500, validation: 500}
scout:
  steps: 900
  batch_size: 16
  learning_rate: 0.006
  muon_rate: 0.015
  weight_decay: 0.05
  validate_every: 900
image:
  network:
    members: 10
    member: {stem: 16, blocks: [[32, 16, 2], [48, 16, 3], [64, 32, 2]], decoder: [48, 32]}
  real_share: 0.4
  schedule:
    steps: 3800
    batch_size: 16
    learning_rate: 0.006
    muon_rate: 0.015
    weight_decay: 0.05
    validate_every: 1900
flow:
  network:
    members: 10
    member: {stem: 8, blocks: [[16, 16, 1], [32, 16, 2], [48, 16, 2]], decoder: [32, 16]}
  real_share: 0.3
  schedule:
    steps: 1200
    batch_size: 16
    learning_rate: 0.006
    muon_rate: 0.015
    weight_decay: 0.05
    validate_every: 1200
