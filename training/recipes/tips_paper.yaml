# The settings of Philipp et al.: squared error, Adam at 0.01 with a decay of 0.1, and early
# stopping within 500 epochs of 22,315 samples. The batch size and the patience are our choice.
model: tips
seed: 0
loss: mse
boxes:
  table: m2cai16/boxes.csv
  validation_videos: [74]
  test_videos: [67, 73]
tipless_tools: [specimen_bag]
clips: cholec80/clips
tips:
  - {file: "shipped:clip_tips.csv", folder: cholec80/clips}
validation_tips:
  - mitracks/tips.csv
  - {file: "shipped:clip_tips_validation.csv", folder: cholec80/clips}
simulation: {examples: 16000, with_flow: 16000, dry_lab: 1500, composites: 0, validation: 400}
scout: &paper
  steps: 700000
  batch_size: 16
  learning_rate: 0.01
  weight_decay: 0
  constant: true
  validate_every: 1400
  early_stopping: {decay: 0.1, decay_after: 5, stop_after: 12}
image:
  network:
    members: 10
    member: {stem: 16, blocks: [[32, 16, 2], [48, 16, 3], [64, 32, 2]], decoder: [48, 32]}
  real_share: 0.5
  schedule: *paper
flow:
  network:
    members: 10
    member: {stem: 8, blocks: [[16, 16, 1], [32, 16, 2], [48, 16, 2]], decoder: [32, 16]}
  real_share: 0.4
  schedule: *paper
joint: {real_share: 0.5, schedule: *paper}
