"""One scikit-learn-style estimator per method."""
