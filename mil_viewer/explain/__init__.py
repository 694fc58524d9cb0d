"""Results, Shapley values, findings and heatmaps, in NumPy alone."""
