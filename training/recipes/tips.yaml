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
tips:
  - {file: "shipped:clip_tips.csv", folder: cholec80/clips}
validation_tips:
  - mitracks/tips.csv
  - {file: "shipped:clip_tips_validation.csv", folder: cholec80/clips}
simulation:
  {examples: 11000, with_flow: 4000, dry_lab: 1500, composites: 6500, grafts: 1500, validation: 400}
scout:
  steps: 500
  batch_size: 16
  learning_rate: 0.006
  muon_rate: 0.015
  weight_decay: 0.05
  validate_every: 500
image:
  network:
    members: 10
    member: {stem: 16, blocks: [[32, 16, 2], [48, 16, 3], [64, 32, 2]], decoder: [48, 32]}
  real_share: 0.6
  schedule:
    steps: 3000
    batch_size: 16
    learning_rate: 0.004
    muon_rate: 0.01
    weight_decay: 0.05
    validate_every: 3000
flow:
  network:
    members: 10
    member: {stem: 8, blocks: [[16, 16, 1], [32, 16, 2], [48, 16, 2]], decoder: [32, 16]}
  real_share: 0.4
  schedule:
    steps: 700
    batch_size: 16
    learning_rate: 0.006
    muon_rate: 0.015
    weight_decay: 0.05
    validate_every: 700
joint:
  real_share: 0.5
  schedule:
    steps: 1000
    batch_size: 16
    learning_rate: 0.004
    muon_rate: 0.006
    weight_decay: 0.05
    validate_every: 1000
