# Trains models/anticipation. Paths are relative to --data.
model: anticipation
seed: 0
tool_tables: cholec80/tool_annotations
phase_tables: cholec80/phase_annotations
phase_weight: 0.5
network:
  instruments: [bipolar, scissors, clipper, irrigator, specimen_bag]
  bin_edges: [5, 10, 20, 30, 45, 60, 75, 90, 105, 120, 150, 180, 210, 240, 270, 300, 360, 420]
  time_constants: [2, 6, 20, 60, 200, 600]
  hidden: 256
  layers: 2
  dropout: 0.2
  samples: 10
copies: 16
corruption:
  {clean_share: 0.35, noise: 2.5, recogniser: shipped, late_share: 0.15, gap_share: 0.2, stretch: 0.2}
feature_noise: 0.1
folds: 4
triggers:
  false_alarms_per_hour: 9
  rule: {lead_time: 120, expiry: 120, renew: true, release: 20}
  close_share: 0.1
  worth: {scissors: 2}
schedule: {steps: 2000, batch_size: 512, learning_rate: 0.002, weight_decay: 0.1, validate_every: 2000}
