# When one instrument will next be used. Times are seconds, from 0 to the horizon.
# Equations are those of Rivoir et al., "Rethinking Anticipation Tasks" (2020).

uint8 IDLE=0
uint8 PREPARING=1  # A PREPARE trigger is open.
uint8 IN_USE=2

string instrument

float32 time_to_use         # Expected capped time (eq. 2): 0 is present, the horizon "not expected".
float32 time_epistemic_std  # Seconds: the model's own doubt (eq. 4).
float32 time_aleatoric_std  # Seconds: how much operations differ from here on (eq. 4).
float32 time_lower          # 10th percentile.
float32 time_upper          # 90th percentile.
float32 time_balanced       # The estimate that minimises wMAE; early by design.

float32 p_present                 # 0 to 1. The three sum to 1 (eq. 3).
float32 p_anticipating            # Absent now, and used within the horizon.
float32 p_background              # Neither.
float32 class_epistemic_variance  # Mean over the three classes, 0 to 0.25 (eq. 5).
float32 class_aleatoric_variance  # Likewise.

bool has_distribution  # Whether the aleatoric spread, the percentiles and p_within hold.
float32[] p_within     # 0 to 1: the chance of use, now or later, within each of lead_times.

uint8 assistance_state  # One of the above.
uint32 trigger_id       # Of the open trigger; 0 when IDLE.
