"""Trains the example's model on made-up transactions. Usage: train.py MODEL_FILE"""

import sys

import joblib
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

ROWS = 20_000

random = np.random.default_rng(0)
stolen = random.random(ROWS) < 0.05
features = pd.DataFrame(
    {
        "amount": random.gamma(2, np.where(stolen, 300, 30)),
        "distance": random.exponential(np.where(stolen, 800, 15)),
    }
)
joblib.dump(
    make_pipeline(StandardScaler(), LogisticRegression()).fit(features, stolen), sys.argv[1]
)
