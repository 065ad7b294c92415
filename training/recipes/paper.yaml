# The Bayesian AlexNet-LSTM of Rivoir et al., at the paper's sizes and settings.
# --data is a Cholec80 folder as it ships: videos/, tool_annotations/ and phase_annotations/.
model: paper
seed: 0
tool_tables: tool_annotations
network:
  instruments: [bipolar, scissors, clipper, irrigator, specimen_bag]
  horizon: 180
