"""The model of Rivoir et al.: a Bayesian AlexNet and LSTM, from pixels to one time."""
