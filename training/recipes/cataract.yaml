# Trains models/cataract. Paths are relative to --data.
model: workflow
seed: 0
tool_tables: cataracts
members: 5
network:
  bin_edges: [5, 10, 20, 30, 45, 60, 75, 90, 105, 120, 150, 180, 210, 240, 270, 300, 360, 420]
  time_constants: [2, 6, 20, 60, 200]
  hidden: 96
  layers: 2
  dropout: 0.15
  samples: 10
copies: 24
corruption: {clean_share: 0.6, noise: 2.0, late_share: 0.05, gap_share: 0.05, stretch: 0.25}
warp: 0.25
feature_noise: 0.1
folds: 4
triggers: {cancels_per_hour: 8, waiting: 0.06, lead_times: [15, 30, 60], close_shares: [0.1, 0.25], release: 10}
next_instrument: {changes_per_hour: 20}
schedule: {steps: 700, batch_size: 96, learning_rate: 0.006, weight_decay: 0.05, validate_every: 700}
