"""The intent model: training it, storing it and predicting with it."""
