# Trains models/general from the pretrained trunk and the data alone. Paths are relative to --data.
model: general
seed: 0
tools: [grasper, bipolar, hook, scissors, clipper, irrigator]
masks: [endoscapes/train]
tips:
  - {file: "shipped:clip_tips.csv", folder: cholec80/clips}
boxes:
  tables: [m2cai16/boxes.csv, cholect50/boxes.csv]
  validation_videos: [74]
  test_videos: [67, 73]
sets:
  masked: {views: 1600, weight: 22}
  boxed: {views: 2000, weight: 24}
  tipped: {views: 400, weight: 4}
  bare: {views: 100, weight: 2}
  endoscope: {views: 1000, weight: 12}
  microscope: {views: 1200, weight: 14}
  dry_lab: {views: 600, weight: 7}
  added: {views: 400, weight: 7}
  moved: {views: 600, weight: 8}
validation:
  tips:
    - {file: endoscapes/validation/tips.csv}
    - {file: colorectal/validation/tips.csv}
    - {file: mitracks/tips.csv}
    - {file: "shipped:clip_tips_validation.csv", folder: cholec80/clips}
  first: {mitracks/tips.csv: 146}
  simulated: 100
heads: {members: 10, projection: 128, width: 32, blocks: 3}
scout:
  - {steps: 500, batch_size: 16, learning_rate: 0.002, muon_rate: 0.02, weight_decay: 0.05, validate_every: 500}
  - {steps: 1200, batch_size: 16, learning_rate: 0.002, muon_rate: 0.015, weight_decay: 0.05, validate_every: 600}
image: {steps: 1500, batch_size: 16, learning_rate: 0.002, muon_rate: 0.02, weight_decay: 0.05, validate_every: 1500}
flow:
  network:
    members: 10
    member: {stem: 8, blocks: [[16, 16, 1], [32, 16, 2], [48, 16, 2]], decoder: [32, 16]}
  examples: 1500
  real_share: 0.2
  schedule: {steps: 800, batch_size: 16, learning_rate: 0.006, muon_rate: 0.015, weight_decay: 0.05, validate_every: 800}
joint: {steps: 300, batch_size: 16, learning_rate: 0.004, muon_rate: 0.006, weight_decay: 0.05, validate_every: 300}
joint_views: 300
