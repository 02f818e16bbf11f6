"""Fits the peers' model: `fit_svr.py RECORDS.npy MODEL.joblib`. The last column is the target."""

import sys

import joblib
import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

records = np.load(sys.argv[1])
model = make_pipeline(StandardScaler(), SVR(C=100, epsilon=5))
joblib.dump(model.fit(records[:, :-1], records[:, -1]), sys.argv[2])
