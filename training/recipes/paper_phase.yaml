# As paper.yaml, with the phase as a further target.
# --data is a Cholec80 folder as it ships: videos/, tool_annotations/ and phase_annotations/.
model: paper
seed: 0
tool_tables: tool_annotations
phase_tables: phase_annotations
network:
  instruments: [bipolar, scissors, clipper, irrigator, specimen_bag]
  horizon: 180
