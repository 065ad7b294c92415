# Trains models/workflow. Paths are relative to --data.
model: workflow
seed: 0
tool_tables: cholec80/tool_annotations
phase_tables: cholec80/phase_annotations
phase_weight: 0.3
members: 5
network:
  instruments: [bipolar, scissors, clipper, irrigator, specimen_bag]
  bin_edges: [5, 10, 20, 30, 45, 60, 75, 90, 105, 120, 150, 180, 210, 240, 270, 300, 360, 420]
  time_constants: [2, 6, 20, 60, 200, 600]
  hidden: 128
  layers: 2
  dropout: 0.15
  samples: 10
copies: 14
corruption:
  {clean_share: 0.5, noise: 2.5, recogniser: shipped, late_share: 0.12, gap_share: 0.15, stretch: 0.15}
warp: 0.25
feature_noise: 0.1
folds: 4
triggers: {cancels_per_hour: 5.5, waiting: 0.13}
next_instrument: {changes_per_hour: 13}
schedule: {steps: 1800, batch_size: 256, learning_rate: 0.004, weight_decay: 0.05, validate_every: 1800}
