# A hazard model for your procedure, from the same --data as own_recogniser.yaml.
model: anticipation
seed: 0
tool_tables: .
network:
  # instruments: [stapler, needle_driver]   # All of the header's tools, if left out.
  bin_edges: [5, 10, 20, 30, 45, 60, 75, 90, 105, 120, 150, 180, 210, 240, 270, 300, 360, 420]
  time_constants: [2, 6, 20, 60, 200, 600]
  hidden: 128
  layers: 2
  dropout: 0.2
  samples: 10
copies: 16
corruption:
  # recogniser: my_recogniser   # A bundle, whose measured errors are then learnt.
  clean_share: 0.4
  noise: 2.5
  late_share: 0.15
  gap_share: 0.2
  stretch: 0.2
feature_noise: 0.1
triggers: {false_alarms_per_hour: 10}
schedule: {steps: 3000, batch_size: 512, learning_rate: 0.003, weight_decay: 0.1, validate_every: 1000}
