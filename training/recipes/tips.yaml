# Trains models/tips. Paths are relative to --data.
model: tips
seed: 1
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
  {examples: 9000, with_flow: 4000, dry_lab: 1000, composites: 9000, grafts: 4000, validation: 400}
teacher:
  real_share: 0.7
  schedule: {steps: 1800, batch_size: 12, learning_rate: 0.001, weight_decay: 0.05, validate_every: 600}
image:
  network:
    members: 10
    member: {stem: 16, blocks: [[32, 16, 2], [48, 16, 3], [64, 32, 2]], decoder: [48, 32]}
    gated: true
  real_share: 0.6
  schedule:
    steps: 10000
    batch_size: 16
    learning_rate: 0.004
    muon_rate: 0.01
    weight_decay: 0.05
    validate_every: 2500
flow:
  network:
    members: 10
    member: {stem: 8, blocks: [[16, 16, 1], [32, 16, 2], [48, 16, 2]], decoder: [32, 16]}
  real_share: 0.4
  schedule:
    steps: 2000
    batch_size: 16
    learning_rate: 0.006
    muon_rate: 0.015
    weight_decay: 0.05
    validate_every: 2000
joint:
  real_share: 0.5
  schedule:
    steps: 2000
    batch_size: 16
    learning_rate: 0.004
    muon_rate: 0.006
    weight_decay: 0.05
    validate_every: 2000
