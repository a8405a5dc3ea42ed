"""What LightGBM and XGBoost write about a model. NumPy only: neither library is imported."""
