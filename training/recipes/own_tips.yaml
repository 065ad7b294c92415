# Fine-tunes the shipped tip bundle on your labels: add --init models/tips. Paths are from --data.
model: tips
seed: 0
tips: [train/tips.csv]
validation_tips: [validation/tips.csv]
hold_out_every: 5  # Used only where there is no validation folder, as from surg-assist label.
simulation: {examples: 1500, with_flow: 1000, dry_lab: 0, composites: 300, validation: 100}
image:
  network:
    members: 10
    member: {stem: 16, blocks: [[32, 16, 2], [48, 16, 3], [64, 32, 2]], decoder: [48, 32]}
  real_share: 0.6
  schedule: &brief
    {steps: 300, batch_size: 16, learning_rate: 0.001, muon_rate: 0.003, weight_decay: 0.05, validate_every: 300}
flow:
  network:
    members: 10
    member: {stem: 8, blocks: [[16, 16, 1], [32, 16, 2], [48, 16, 2]], decoder: [32, 16]}
  real_share: 0.3
  schedule: *brief
joint: {real_share: 0.5, schedule: *brief}
