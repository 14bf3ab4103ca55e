"""The estimators of the published methods, and the preparation that they share."""
